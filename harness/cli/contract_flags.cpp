#include "cli/contract_flags.hpp"

#include "cli/parsing/arguments.hpp"
#include "diagnose/wording.hpp"
#include "support/error.hpp"

namespace mxv::cli {
namespace {

operations::Sizes named_sizes(const std::vector<std::string>& lists, const char* flag) {
  const std::string text = diagnose::joined(lists, ",");
  if (text.empty()) return {};
  if (text.find('=') == std::string::npos)
    throw InputError(std::string(flag) + " takes sizes by name, such as n=128,k=256");
  return operations::parse_sizes(text);
}

}  // namespace

void add_format_flags(CLI::App& parser, operations::Contract& contract) {
  parser
      .add_option(
          "--a-format", contract.a_format,
          "mxfp4 (default), mxfp8_e4m3, mxfp8_e5m2, mxfp6_e2m3 or mxfp6_e3m2; or bf16 or f16 if A is not quantised")
      ->type_name("NAME");
  parser.add_option("--b-format", contract.b_format, "One of the same five MX formats (default: mxfp4)")
      ->type_name("NAME");
  parser.add_option("--output-type", contract.output_type, "bf16 (default), f16 or f32")->type_name("NAME");
  for (const auto& definition : operations::definitions()) {
    for (const operations::Choice& choice : definition.choices) {
      const auto set = [&contract, flag = choice.flag](const std::string& value) { contract.choices[flag] = value; };
      parser
          .add_option_function<std::string>(
              "--" + choice.flag, set,
              choice.help + ": " + diagnose::joined(choice.values, ", ") + " (the default first)")
          ->type_name("NAME");
    }
  }
}

void ContractFlags::add_to(CLI::App& parser) {
  const auto option = [&](const char* name, auto& value, const char* type, const char* help) {
    parser.add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };
  option("--args", arguments_, "LIST",
         "What each parameter of FILE::FUNCTION is, such as c,a,b_q,b_scale,m,n,k,stream (default for Python: their "
         "names)");
  option("--multiple-of", multiple_of_, "SIZES", "The function takes only multiples of these, such as n=128,k=256");
  option("--at-most", at_most_, "SIZES", "The function takes sizes up to these, such as m=64");
  add_format_flags(parser, contract_);
  option("--convention", contract_.convention, "NAME", "How A must be quantised (default: aiter)");
  option("--scale-layout", contract_.scale_layout, "NAME",
         "How the scales named _sh lie (default: aiter_e8m0_shuffle)");
  option("--weight-layout", contract_.weight_layout, "NAME",
         "How the weights named _shuffle lie (default: aiter_weight_16x16)");
  option("--bf16-partials", contract_.bf16_partials, "N",
         "A looser contract: up to N partial sums may be added in bf16");
}

void ContractFlags::apply(check::TargetOptions& target) const {
  target.contract = contract_;
  target.arguments = parse_names(arguments_);
  target.multiple_of = named_sizes(multiple_of_, "--multiple-of");
  target.at_most = named_sizes(at_most_, "--at-most");
}

}  // namespace mxv::cli
