#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/subcommands.hpp"
#include "cli/tensor_options.hpp"
#include "diagnose/layout.hpp"
#include "diagnose/pictures.hpp"
#include "io/convert.hpp"
#include "io/locate.hpp"
#include "support/error.hpp"
#include "support/shell.hpp"

namespace mxv::cli {
namespace {

using namespace reference;

constexpr std::size_t kMostProbeBytes = 1 << 28;

/// A layout, and the size of the row-major array that it is applied to.
struct MapOptions {
  std::string name;
  std::string shape;
  std::size_t rows = 0;
  std::size_t k = 0;

  void add_to(CLI::App& parser) {
    parser.add_option("NAME,--layout", name, "See `mxverify layout list`");
    CLI::Option* by_shape =
        parser.add_option("--shape", shape, "RxC or ExRxC in bytes: C is K/32 for scales and K/2 for weights");
    CLI::Option* by_rows = parser.add_option("--rows", rows, "With --k, in place of --shape")->excludes(by_shape);
    by_rows->needs(parser.add_option("--k", k, "K in elements")->needs(by_rows));
  }

  bool has_size() const { return !shape.empty() || rows != 0; }

  Extent extent(const Layout& layout) const {
    if (!has_size()) throw InputError("give the size, with --shape RxC or with --rows and --k");
    if (shape.empty() && (layout.role == LayoutRole::any || k == 0 || k % kBlockSize != 0)) {
      throw InputError("--k needs a layout of scales or of weights, and a multiple of 32; otherwise give --shape");
    }
    const io::Dims dims =
        shape.empty() ? io::Dims{rows, k / (layout.role == LayoutRole::scale ? kBlockSize : 2)} : io::parse_dims(shape);
    if (dims.size() < 2 || dims.size() > 3 || io::element_count(dims) == 0) {
      throw InputError(fmt::format("--shape is {}; it must be RxC or ExRxC, with no zero", shape));
    }
    return io::extent_of(dims);
  }
};

std::string describe_axis(const reference::Axis& axis) {
  return axis.multiple == 1 ? "any" : fmt::format("{} {}", axis.padded ? "padded to" : "multiple of", axis.multiple);
}

Action define_list(CLI::App& /*parser*/) {
  return [] {
    constexpr std::string_view kLayoutRow = "{:33} {:8} {:15} {:15} {}\n";
    fmt::print(kLayoutRow, "LAYOUT", "OF", "ROWS", "ROW BYTES", "SOURCE");
    for (const Layout& layout : layouts()) {
      const char* role = layout.role == LayoutRole::any     ? "either"
                         : layout.role == LayoutRole::scale ? "scales"
                                                            : "weights";
      fmt::print(kLayoutRow, layout.name, role, describe_axis(layout.rows), describe_axis(layout.cols), layout.source);
    }
    fmt::print("\nMATRIX INSTRUCTION, for `layout show`\n");
    for (const std::string& name : diagnose::mfma_names()) fmt::print("{}\n", name);
    fmt::print("\n{:25} {:8} {:12} {}\n", "CONVENTION", "SCALE", "TIES", "SOURCE");
    for (const auto& [name, rules, source] : conventions()) {
      fmt::print("{:25} {:8} {:12} {}\n", name, name_of(rules.scale), name_of(rules.ties), source);
    }
    return Exit::passed;
  };
}

Action define_show(CLI::App& parser) {
  struct Options {
    MapOptions map;
    std::string format = "fp4";
  };
  const auto options = std::make_shared<Options>();
  options->map.add_to(parser);
  parser.add_option("--format", options->format, "For a matrix instruction's lanes: fp4, fp6 or fp8")
      ->capture_default_str();
  return [options] {
    if (diagnose::is_mfma_name(options->map.name)) {
      fmt::print("{}", diagnose::draw_mfma(options->map.name, options->format, Palette::of(stdout)));
      return Exit::passed;
    }
    const Layout& layout = find_layout(options->map.name);
    const LayoutMap map(layout,
                        options->map.has_size() ? options->map.extent(layout) : diagnose::picture_extent(layout));
    fmt::print("{}", diagnose::draw_layout(map, Palette::of(stdout)));
    fmt::print("\nIn PyTorch, for a uint8 tensor\n  stored = {}\n  x = {}\n", map.torch_forward("x"),
               map.torch_inverse("stored"));
    return Exit::passed;
  };
}

Action define_probe(CLI::App& parser) {
  struct Options {
    MapOptions map;
    std::string output;
  };
  const auto options = std::make_shared<Options>();
  options->map.name = kRowMajor;
  options->map.add_to(parser);
  add_output_option(parser, options->output);
  return [options] {
    const Extent extent = options->map.extent(find_layout(options->map.name));
    if (extent.size() > kMostProbeBytes)
      throw InputError(fmt::format("a probe of {} bytes is past the limit of {}", extent.size(), kMostProbeBytes));
    const io::Dims shape =
        extent.experts == 1 ? io::Dims{extent.rows, extent.cols} : io::Dims{extent.experts, extent.rows, extent.cols};
    const std::vector<diagnose::LayoutProbe> probes = diagnose::layout_probe(extent);
    std::vector<io::NamedTensor> tensors;
    tensors.reserve(probes.size());
    for (const diagnose::LayoutProbe& probe : probes)
      tensors.push_back({probe.name, io::Tensor::borrow(io::DType::u8, shape, probe.bytes.flat())});
    if (options->output.ends_with(".npy")) tensors.resize(1);
    io::write_tensor_file(options->output, tensors);
    fmt::print("Shuffle `{}`, save the result, and run: mxverify diagnose layout --expected {} --actual RESULT\n",
               tensors[0].name, shell_quote(options->output + ":" + tensors[0].name));
    return Exit::passed;
  };
}

void print_place(const LayoutMap& map, Position at) {
  const std::string expert = map.logical().experts == 1 ? "" : fmt::format("expert {}, ", at.expert);
  const std::size_t width = map.layout().role == LayoutRole::scale ? kBlockSize : 2;
  std::string holds;
  if (map.is_padding(at)) {
    holds = " (padding)";
  } else if (map.layout().role != LayoutRole::any) {
    holds = fmt::format(" (k = {} to {})", at.col * width, (at.col + 1) * width - 1);
  }
  fmt::print("{}row {}, column {}{} is at offset {} of {} bytes\n", expert, at.row, at.col, holds, map.offset_of(at),
             map.size());
}

Action define_where(CLI::App& parser) {
  struct Options {
    MapOptions map;
    std::string at;
    std::optional<std::size_t> offset;
  };
  const auto options = std::make_shared<Options>();
  options->map.add_to(parser);
  parser.add_option("--at", options->at, "ROW,COLUMN or EXPERT,ROW,COLUMN: where does this byte go?");
  parser.add_option("--offset", options->offset, "A stored offset: which byte is this?")->check(CLI::NonNegativeNumber);
  return [options] {
    const Layout& layout = find_layout(options->map.name);
    const LayoutMap map(layout, options->map.extent(layout));
    if (options->at.empty() && !options->offset) throw InputError("give --at ROW,COLUMN or --offset N");
    if (!options->at.empty()) {
      io::Dims at = io::parse_dims(options->at);
      if (at.size() == 2) at.insert(at.begin(), 0);
      if (at.size() != 3) throw InputError("--at takes ROW,COLUMN or EXPERT,ROW,COLUMN");
      print_place(map, {at[1], at[2], at[0]});
    }
    if (options->offset) print_place(map, map.position_at(*options->offset));
    return Exit::passed;
  };
}

Action define_convert(CLI::App& parser) {
  struct Options {
    std::string input, shape, output;
    std::string from{kRowMajor};
    std::string to{kRowMajor};
    std::optional<unsigned> pad_byte;
    TensorOptions tensors;
  };
  const auto options = std::make_shared<Options>();
  parser.add_option("T", options->input, "Codes or scales, as FILE or FILE:NAME")->required();
  parser.add_option("--from", options->from, "How they lie")->capture_default_str();
  parser.add_option("--to", options->to, "How they should lie")->capture_default_str();
  parser.add_option("--shape", options->shape, "The logical shape in bytes, RxC or ExRxC, of a padded source");
  parser.add_option("--pad-byte", options->pad_byte, "Default: what the layout's producer pads with, or 0")
      ->check(CLI::Range(0, 255));
  add_output_option(parser, options->output);
  options->tensors.add_to(parser);
  return [options] {
    const Layout& to = find_layout(options->to);
    const auto logical = options->shape.empty() ? std::nullopt : std::optional(io::parse_dims(options->shape));
    const io::Operand plain =
        io::read_row_major(options->tensors.part(options->input), find_layout(options->from), logical);
    acknowledge(plain.origin, options->output);
    io::write_tensor_file(options->output, {{"out", io::laid_out(plain, to, options->pad_byte)}},
                          {{"layout", to.name}});
    return Exit::passed;
  };
}

Action define_layout_command(CLI::App& parser) {
  return define_subcommands(parser,
                            {
                                {"list", "Lists the layouts and the conventions", "mxverify layout list", define_list},
                                {"show", "Draws a layout, or the lanes of a matrix instruction",
                                 "mxverify layout show aiter_e8m0_shuffle", define_show},
                                {"probe", "Writes index-coded inputs for a shuffle under study",
                                 "mxverify layout probe --shape 64x16 -o probe.safetensors", define_probe},
                                {"where", "Maps an index to a stored offset, or back",
                                 "mxverify layout where aiter_e8m0_shuffle --shape 2880x90 --at 32,0", define_where},
                                {"convert", "Moves a tensor from one layout to another, and writes `out`",
                                 "mxverify layout convert dump.pt:w_scale --from aiter_e8m0_shuffle --to row_major "
                                 "--shape 2880x90 -o plain.npy",
                                 define_convert},
                            });
}

const Command kLayout("layout", "Describes, draws and converts the layouts of scales and weights",
                      "mxverify layout list", define_layout_command);

}  // namespace
}  // namespace mxv::cli
