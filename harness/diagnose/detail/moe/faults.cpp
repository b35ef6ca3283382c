#include "diagnose/detail/moe/faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace mxv::diagnose {
namespace {

using namespace reference;
using Faults = std::vector<MoeFault>;

/// Which of the two weight tensors a fault is in.
struct Target {
  const char* name;
  std::vector<StoredExperts MoeInputs::*> tensors;
};

const Target kTargets[] = {
    {"w13", {&MoeInputs::w13}}, {"w2", {&MoeInputs::w2}}, {"w13 and w2", {&MoeInputs::w13, &MoeInputs::w2}}};

/// `misread` gives what the kernel takes for an expert's matrix, from the whole tensor.
using Misread = std::function<StoredMatrix(const StoredExperts& tensor, std::size_t expert)>;

MoeFault misreading(Description description, const Target& target, Misread misread) {
  return {std::move(description), [&target, misread = std::move(misread)](MoeInputs& inputs, MoeRules&) {
            for (const auto member : target.tensors)
              inputs.*
                  member = [misread, tensor = inputs.*member](std::size_t expert) { return misread(tensor, expert); };
          }};
}

void add_weight_faults(Faults& faults, const MoeRules& rules) {
  const auto add = [&](Description description, auto weight_of) {
    faults.push_back({std::move(description), [=](MoeInputs& inputs, MoeRules&) {
                        const Matrix<float> right = inputs.weights;
                        for (std::size_t token = 0; token < right.rows(); ++token) {
                          for (std::size_t slot = 0; slot < right.cols(); ++slot)
                            inputs.weights(token, slot) = weight_of(right.row(token), slot);
                        }
                      }});
  };
  using Row = std::span<const float>;
  add({{"weight-missing"}, "the routing weights are not applied", "Multiply each expert's output by its weight."},
      [](Row, std::size_t) { return 1.0F; });
  add({{"weight-twice"},
       "each routing weight is applied twice",
       "Apply it in the second product or in the sum, not in both."},
      [](Row row, std::size_t slot) { return row[slot] * row[slot]; });
  add({{"weights-normalized"},
       "each token's routing weights are scaled to add up to 1",
       "Use the weights as they are given."},
      [](Row row, std::size_t slot) { return row[slot] / std::accumulate(row.begin(), row.end(), 0.0F); });
  const Weighted other = rules.weighted == Weighted::h ? Weighted::output : Weighted::h;
  faults.push_back({{{"weight-stage"},
                     fmt::format("the routing weight multiplies {}",
                                 other == Weighted::h ? "h, before it is quantised" : "each expert's output"),
                     fmt::format("If that is meant, pass --routing-weight {}.", name_of(other))},
                    [=](MoeInputs&, MoeRules& changed) { changed.weighted = other; }});
}

template <class T>
void swap_gate_and_up(std::span<T> values, std::size_t rows, GateUp order) {
  const std::size_t run = order == GateUp::halves ? values.size() / 2 : values.size() / rows;
  for (std::size_t first = 0; first < values.size(); first += 2 * run)
    std::ranges::swap_ranges(values.subspan(first, run), values.subspan(first + run, run));
}

void add_activation_faults(Faults& faults, const MoeInputs& inputs, const MoeRules& rules) {
  faults.push_back(
      {{{"gate-up-swapped", fault_name::kGateUp}, "gate and up are swapped", "The gate's rows of w13 come first."},
       [](MoeInputs& changed, MoeRules& same) {
         changed.w13 = [tensor = changed.w13, order = same.gate_up](std::size_t expert) {
           Quantized plain = tensor(expert).plain();
           for (Matrix<std::uint8_t>* bytes : {&plain.data, &plain.scale})
             swap_gate_and_up(bytes->flat(), bytes->rows(), order);
           return store(plain, find_layout(kRowMajor), find_layout(kRowMajor));
         };
         for (std::size_t expert = 0; expert < changed.b13.rows(); ++expert)
           swap_gate_and_up(changed.b13.row(expert), changed.b13.cols(), same.gate_up);
       }});
  const GateUp order = rules.gate_up == GateUp::halves ? GateUp::interleaved : GateUp::halves;
  const MoeActivation activation =
      rules.activation == MoeActivation::silu ? MoeActivation::swiglu : MoeActivation::silu;
  const Description other_order{{"gate-up-order"},
                                fmt::format("the rows of gate and up are taken as {}", name_of(order)),
                                fmt::format("If that is meant, pass --gate-up {}.", name_of(order))};
  const Description other_activation{{"activation"},
                                     fmt::format("the activation is {}", name_of(activation)),
                                     fmt::format("If that is meant, pass --activation {}.", name_of(activation))};
  faults.push_back({other_order, [=](MoeInputs&, MoeRules& changed) { changed.gate_up = order; }});
  faults.push_back({other_activation, [=](MoeInputs&, MoeRules& changed) { changed.activation = activation; }});
  faults.push_back({together({&other_activation, &other_order}), [=](MoeInputs&, MoeRules& changed) {
                      changed.gate_up = order;
                      changed.activation = activation;
                    }});
  for (const auto& [name, bias] : {std::pair("w13", &MoeInputs::b13), std::pair("w2", &MoeInputs::b2)}) {
    if ((inputs.*bias).size() == 0) continue;
    faults.push_back({{{"bias-missing"}, fmt::format("the bias of {} is not added", name)},
                      [bias](MoeInputs& changed, MoeRules&) { changed.*bias = {}; }});
  }
}

void add_quantizer_faults(Faults& faults, const MoeRules& rules) {
  const auto add = [&](const char* name, const std::string& clause, const std::string& fix, auto change) {
    for (const auto& [of_x, of_h, which] :
         {std::tuple(true, false, "x"), {false, true, "h"}, {true, true, "x and h"}}) {
      ActivationQuantizer changed = of_x ? rules.x : rules.h;
      change(changed);
      Description description{{name}, fmt::format(fmt::runtime(clause), which), fix};
      for (const Convention& convention : conventions()) {
        if (changed.format == rules.x.format && convention.rules == changed.rules)
          description.names.emplace_back(convention.name);
      }
      if (description.names.size() > 1 && of_x && of_h)
        description.fix += fmt::format(" If that quantiser is meant, pass --convention {}.", description.names[1]);
      faults.push_back({description, [=](MoeInputs&, MoeRules& wrong) {
                          if (of_x) change(wrong.x);
                          if (of_h) change(wrong.h);
                        }});
    }
  };
  for (const ElementFormat* format : {&kBf16, &kMxfp8E4m3, &kMxfp4}) {
    if (*format == *rules.x.format) continue;
    add(format->scaled ? "a-format" : fault_name::kUnquantizedA,
        format->scaled ? fmt::format("it quantises {{}} to {}", format->name) : "it leaves {} unquantised",
        fmt::format("If that is meant for both, pass --a-format {}.", format->name),
        [=](ActivationQuantizer& quantizer) { quantizer.format = format; });
  }
  if (!rules.x.format->scaled) return;
  for (const TieRule ties : kTieRules) {
    if (ties == rules.x.rules.ties) continue;
    add("tie-rule", fmt::format("in quantising {{}}, ties round {}", name_of(ties)),
        fmt::format("Round ties {}.", name_of(rules.x.rules.ties)),
        [=](ActivationQuantizer& quantizer) { quantizer.rules.ties = ties; });
  }
  for (const ScaleRule scale : kScaleRules) {
    if (scale == rules.x.rules.scale) continue;
    add("scale-rule", fmt::format("the scales of {{}} follow the rule `{}`", name_of(scale)),
        fmt::format("Use the rule `{}`.", name_of(rules.x.rules.scale)),
        [=](ActivationQuantizer& quantizer) { quantizer.rules.scale = scale; });
  }
}

void add_expert_faults(Faults& faults, std::size_t experts) {
  const auto add = [&](const std::string& which, auto expert_for) {
    for (const Target& target : kTargets) {
      faults.push_back(
          misreading({{"wrong-expert"}, fmt::format("for expert e, it reads {} of {}", target.name, which)}, target,
                     [=](const StoredExperts& tensor, std::size_t expert) { return tensor(expert_for(expert)); }));
    }
  };
  add("expert 0", [](std::size_t) { return 0; });
  add("expert e + 1", [=](std::size_t expert) { return (expert + 1) % experts; });
  add("expert e - 1", [=](std::size_t expert) { return (expert + experts - 1) % experts; });
  for (const std::size_t period : {256, 128, 64}) {
    if (period < experts)
      add(fmt::format("expert e mod {}", period), [=](std::size_t expert) { return expert % period; });
  }
}

using Part = std::vector<std::uint8_t> StoredMatrix::*;

/// What lies beyond the tensor is taken to be NaN.
StoredMatrix at_stride(const StoredExperts& tensor, std::size_t experts, std::size_t expert, Part part,
                       std::size_t stride) {
  StoredMatrix matrix = tensor(expert);
  std::vector<std::uint8_t>& bytes = matrix.*part;
  const std::size_t size = bytes.size();
  for (std::size_t done = 0; done < size;) {
    const std::size_t offset = expert * stride + done;
    const std::size_t count = std::min(size - done, size - offset % size);
    if (offset / size < experts) {
      std::copy_n((tensor(offset / size).*part).data() + offset % size, count, &bytes[done]);
    } else {
      std::fill_n(&bytes[done], count, kE8m0Nan);
    }
    done += count;
  }
  return matrix;
}

void add_stride_faults(Faults& faults, std::size_t experts) {
  struct Stride {
    const char* words;
    bool of_codes_too;
    std::size_t (*of)(const StoredMatrix&, std::size_t size);
  };
  static constexpr Stride kStrides[] = {
      {"their size without the padding of their rows", false,
       [](const StoredMatrix& matrix, std::size_t) {
         return matrix.rows * LayoutMap(*matrix.scale_layout, matrix.scale_extent()).padded().cols;
       }},
      {"their size without any padding", false,
       [](const StoredMatrix& matrix, std::size_t) { return matrix.scale_extent().size(); }},
      {"half their size", true, [](const StoredMatrix&, std::size_t size) { return size / 2; }},
      {"twice their size", true, [](const StoredMatrix&, std::size_t size) { return size * 2; }},
      {"nothing", true, [](const StoredMatrix&, std::size_t) { return std::size_t{0}; }},
  };
  for (const Stride& stride : kStrides) {
    for (const auto& [what, parts] : {std::pair("scales", std::vector<Part>{&StoredMatrix::scale}),
                                      {"codes", {&StoredMatrix::data}},
                                      {"codes and scales", {&StoredMatrix::data, &StoredMatrix::scale}}}) {
      if (parts[0] == &StoredMatrix::data && !stride.of_codes_too) continue;
      for (const Target& target : kTargets) {
        faults.push_back(misreading(
            {{"expert-stride"},
             fmt::format("from one expert to the next, it advances the {} of {} by {}", what, target.name,
                         stride.words),
             "Each expert takes all the bytes that its layout gives it, padding included."},
            target, [=, &stride](const StoredExperts& tensor, std::size_t expert) {
              StoredMatrix matrix = tensor(expert);
              for (const Part part : parts)
                matrix.*part = at_stride(tensor, experts, expert, part, stride.of(matrix, (matrix.*part).size())).*part;
              return matrix;
            }));
      }
    }
  }
}

void add_layout_faults(Faults& faults, const MoeInputs& inputs) {
  const StoredMatrix w13 = inputs.w13(0);
  const StoredMatrix w2 = inputs.w2(0);
  for (const Target& target : kTargets) {
    faults.push_back(misreading({{fault_name::kNibblesSwapped},
                                 fmt::format("the nibbles of {} are swapped", target.name),
                                 "The even element lies in the low nibble."},
                                target, [](const StoredExperts& tensor, std::size_t expert) {
                                  StoredMatrix matrix = tensor(expert);
                                  for (std::uint8_t& byte : matrix.data) byte = std::rotl(byte, 4);
                                  return matrix;
                                }));
    for (const Layout& layout : layouts()) {
      for (const bool of_scales : {true, false}) {
        const auto extent = of_scales ? &StoredMatrix::scale_extent : &StoredMatrix::data_extent;
        const auto suits = [&](auto tensor) {
          const StoredMatrix& matrix = tensor == &MoeInputs::w13 ? w13 : w2;
          return fits(layout, (matrix.*extent)()) && &layout != (of_scales ? matrix.scale_layout : matrix.data_layout);
        };
        if (layout.role == (of_scales ? LayoutRole::weight : LayoutRole::scale) ||
            !std::ranges::all_of(target.tensors, suits))
          continue;
        faults.push_back(misreading(
            {{layout.name},
             fmt::format("it reads the {} of {} as if they lay in {}", of_scales ? "scales" : "codes", target.name,
                         layout.name),
             fmt::format("Lay them out so, or if that is meant, pass --{}-layout {}.", of_scales ? "scale" : "weight",
                         layout.name)},
            target, [=, &layout](const StoredExperts& tensor, std::size_t expert) {
              StoredMatrix matrix = tensor(expert);
              (of_scales ? matrix.scale_layout : matrix.data_layout) = &layout;
              (of_scales ? matrix.scale : matrix.data).resize(LayoutMap(layout, (matrix.*extent)()).size(), kE8m0Nan);
              return matrix;
            }));
      }
    }
  }
}

}  // namespace

std::vector<MoeFault> moe_faults(const MoeInputs& inputs, const MoeRules& rules) {
  Faults faults;
  add_weight_faults(faults, rules);
  add_activation_faults(faults, inputs, rules);
  add_quantizer_faults(faults, rules);
  if (inputs.experts > 1) {
    add_expert_faults(faults, inputs.experts);
    add_stride_faults(faults, inputs.experts);
  }
  add_layout_faults(faults, inputs);
  return faults;
}

MoeInputs only_token(const MoeInputs& inputs, std::size_t token) {
  return {Matrix(inputs.x.view().row_range(token, 1)),
          Matrix(inputs.ids.view().row_range(token, 1)),
          Matrix(inputs.weights.view().row_range(token, 1)),
          inputs.experts,
          inputs.w13,
          inputs.w2,
          inputs.b13,
          inputs.b2};
}

}  // namespace mxv::diagnose
