#include "io/context.hpp"
#include "io/formats/formats.hpp"

namespace mxv::io {

RawFormat parse_dump_meta(std::string_view text) {
  const std::size_t open = text.find("([");
  const std::size_t close = text.find("])", open);
  const std::size_t type = text.find("torch.", close);
  if (type == std::string_view::npos)
    throw InputError("it should hold two lines, such as torch.Size([4, 512]) and torch.bfloat16");
  const std::string_view lengths = text.substr(open + 2, close - open - 2);
  return {parse_dtype(printable_name(text.substr(type, text.find_first_of(" \t\r\n", type) - type))),
          lengths.empty() ? Dims{} : parse_dims(printable_name(lengths))};
}

}  // namespace mxv::io
