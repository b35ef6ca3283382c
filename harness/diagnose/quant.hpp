#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/diagnosis.hpp"
#include "diagnose/stored.hpp"
#include "reference/convention.hpp"

namespace mxv::diagnose {

/// Runs the quantiser again on `probe`, which has the shape of the first input and holds finite bf16 values.
using RunQuantizer = std::function<std::optional<StoredMatrix>(reference::MatrixView<float> probe)>;

/// Each list holds every rule or layout that fits its own part of the data, even where no cause fits all of it. The
/// error map has one cell for each element.
struct QuantDiagnosis : Diagnosis {
  std::vector<std::string> scale_rules;
  std::vector<std::string> tie_rules;
  std::vector<std::string> nibble_orders;
  std::vector<std::string> scale_layouts;
};

/// Finds the quantiser that turns `x` into `output`. The layouts in `output` are the expected ones, and its scales may
/// have any size. Throws InputError if its codes are not as many as the values.
QuantDiagnosis diagnose_quant(reference::MatrixView<float> x, const StoredMatrix& output,
                              const reference::Convention& expected, const RunQuantizer& rerun = {});

}  // namespace mxv::diagnose
