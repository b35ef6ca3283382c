// Any tensor file, taken as far as the commands take it.

#include "fuzz/fuzz.hpp"
#include "io/convert.hpp"
#include "io/forms.hpp"
#include "testing/testing.hpp"

void mxv::fuzz::try_input(std::string_view input) {
  // On the heap first, where ASan sees a read past the end; it cannot in a mapped file.
  const io::TensorFile file = io::read_tensor_file(io::Bytes{std::as_bytes(std::span(input))});
  io::describe_entries(file);
  if (file.entries.empty()) return;
  const io::TensorEntry& entry = file.entries[input.size() % file.entries.size()];
  // A stride of 0 may rightly ask for more than a fuzzer should spend on one input.
  for (const io::TensorEntry& any : file.entries) {
    if (io::element_count(any.shape) > 1 << 16) return;
  }
  may_refuse([&] { entry.load().dense_bytes(); });

  static const testing::TempDir folder;
  const std::string name = folder.write("input", input).string() + ":" + entry.name;
  const reference::Layout& layout = reference::layouts()[input.size() % reference::layouts().size()];
  may_refuse([&] { io::quantize(io::read_values({name}), {}); });
  may_refuse([&] { io::read_bf16({.text = name, .rows = io::RowRange{1}}); });
  may_refuse([&] { dequantize(io::read_quantized({{name}}).matrix); });
  may_refuse([&] { io::read_quantized({.data = {.text = name, .expert = 1}, .scale_layout = layout.name, .k = 64}); });
  may_refuse([&] { io::read_row_major({name}, layout, std::nullopt); });
  may_refuse([&] { io::read_row_major({name}, layout, io::Dims{4, 2}); });
}
