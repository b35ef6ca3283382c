#include "check/protocol/messages.hpp"

#include <nlohmann/json.hpp>

#include "check/protocol/channel.hpp"

// A field that the text lacks keeps its default.
#define MXV_MESSAGE NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

namespace mxv::check {

NLOHMANN_JSON_SERIALIZE_ENUM(Severity, {{Severity::error, "error"}, {Severity::warning, "warning"}})
MXV_MESSAGE(Finding, kind, severity, message, site)
MXV_MESSAGE(Launch, kernel, workgroups, workgroups_run, completed, instructions, mfmas, bytes_loaded, bytes_stored,
            vgprs, agprs, sgprs, lds_bytes, scratch_bytes, spills)
MXV_MESSAGE(Activity, findings, launches, modelled, notes)
MXV_MESSAGE(ListedInstruction, offset, text, source, reached)
MXV_MESSAGE(KernelListing, kernel, instructions)
MXV_MESSAGE(Patch, kernel, offset, text)

namespace protocol {

MXV_MESSAGE(Start, device)
MXV_MESSAGE(Opened, device_name, failure)
MXV_MESSAGE(Loaded, entries, activity, failure)
MXV_MESSAGE(Window, offset, size)
MXV_MESSAGE(Buffer, name, size, is_output, sparse, reuse, windows, data_at, padding_at, states_at)
MXV_MESSAGE(Settings, sanitize, threads, step_limit, memory_limit, sample_workgroups, patches)
MXV_MESSAGE(Request, wants_listing, entry, m, n, k, splits, settings, buffers, inputs_size, outputs_size)
MXV_MESSAGE(Reply, status, has_states, healthy, activity, listing)

template <class Message>
std::string encode(const Message& message) {
  return nlohmann::json(message).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <class Message>
Message decode(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<Message>();
  } catch (const nlohmann::json::exception& error) {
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
