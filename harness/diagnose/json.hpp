#pragma once

#include <string>

#include "diagnose/gemm.hpp"
#include "diagnose/layout.hpp"
#include "diagnose/moe.hpp"
#include "diagnose/quant.hpp"

// The reports that `diagnose --json` writes (docs/diagnosing.md).

namespace mxv::diagnose {

std::string to_json(const LayoutDiagnosis& diagnosis);
std::string to_json(const QuantDiagnosis& diagnosis);
std::string to_json(const GemmDiagnosis& diagnosis);
std::string to_json(const MoeDiagnosis& diagnosis);

}  // namespace mxv::diagnose
