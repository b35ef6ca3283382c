#include "worker/protocol/messages.hpp"

#include "findings/json.hpp"
#include "worker/protocol/channel.hpp"

namespace mxv::worker {
namespace protocol {

MXV_JSON_FIELDS(Start, device, symbols)
MXV_JSON_FIELDS(Opened, device_name, failure)
MXV_JSON_FIELDS(Export, symbol, parameters, most_parameters, types, returns_outputs, task, bf16_partials, row_multiple,
                convention, choices)
MXV_JSON_FIELDS(Loaded, exports, activity, failure, is_bad_input, can_show_state)
MXV_JSON_FIELDS(Window, offset, size)
MXV_JSON_FIELDS(Buffer, name, size, is_output, sparse, reuse, windows, data_at, padding_at, states_at, padding_name,
                is_returned, dtype, shape, strides)
MXV_JSON_FIELDS(Argument, name, kind, value)
MXV_JSON_FIELDS(TraceQuestion, inputs, output, offset, bits)
MXV_JSON_FIELDS(Request, wants_listing, lists_in_full, wants_residue, symbol, arguments, returns_status, sizes,
                settings, buffers, inputs_size, outputs_size, trace)
MXV_JSON_FIELDS(Reply, status, has_states, healthy, timed_out, activity, listing, slice, closeness, left_nothing,
                reached)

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
template Export decode(std::string_view);
template Finding decode(std::string_view);
template Activity decode(std::string_view);
template Residue decode(std::string_view);
template std::vector<KernelListing> decode(std::string_view);

}  // namespace protocol
}  // namespace mxv::worker
