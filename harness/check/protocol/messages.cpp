#include "check/protocol/messages.hpp"

#include "check/protocol/channel.hpp"
#include "findings/json.hpp"

namespace mxv::check {
namespace protocol {

MXV_JSON_FIELDS(Start, device)
MXV_JSON_FIELDS(Opened, device_name, failure)
MXV_JSON_FIELDS(Loaded, entries, activity, failure)
MXV_JSON_FIELDS(Window, offset, size)
MXV_JSON_FIELDS(Buffer, name, size, is_output, sparse, reuse, windows, data_at, padding_at, states_at)
MXV_JSON_FIELDS(Request, wants_listing, entry, m, n, k, splits, settings, buffers, inputs_size, outputs_size)
MXV_JSON_FIELDS(Reply, status, has_states, healthy, activity, listing)

template <class Message>
std::string encode(const Message& message) {
  return dumped(message);
}

template <class Message>
Message decode(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<Message>();
  } catch (const std::exception& error) {
    throw ProtocolError(error.what());
  }
}

template std::string encode(const Start&);
template std::string encode(const Opened&);
template std::string encode(const Loaded&);
template std::string encode(const Settings&);
template std::string encode(const Request&);
template std::string encode(const Reply&);
template Start decode(std::string_view);
template Opened decode(std::string_view);
template Loaded decode(std::string_view);
template Request decode(std::string_view);
template Reply decode(std::string_view);
template Activity decode(std::string_view);
template std::vector<KernelListing> decode(std::string_view);

}  // namespace protocol
}  // namespace mxv::check
