#include <fmt/core.h>

#include "cli/command.hpp"

namespace mxv::cli {
namespace {

constexpr const char* kWords =
    R"script(# Given the words before the cursor, prints the commands and flags that may follow.
_mxverify_words() {{
  local command="" word
  for word in "$@"; do
    case "$command $word" in {}) command="$command $word" ;; esac
  done
  case $command in
{}  esac
}}
)script";

constexpr const char* kBash = R"script(_mxverify() {
  local word words=()
  for word in $(_mxverify_words "${COMP_WORDS[@]:1:COMP_CWORD-1}"); do
    [[ $word == -* && $2 != -* ]] || words+=("$word")
  done
  mapfile -t COMPREPLY < <(compgen -W "${words[*]}" -- "$2")
}
complete -o default -F _mxverify mxverify
)script";

constexpr const char* kZsh = R"script(_mxverify() {
  local -a all
  all=($(_mxverify_words "${(@)words[2,CURRENT-1]}"))
  [[ $PREFIX == -* ]] || all=("${(@)all:#-*}")
  compadd -a all || _files
}
compdef _mxverify mxverify
)script";

void add_cases(const CLI::App& parser, const std::string& path, std::string& paths, std::string& cases) {
  std::string words;
  for (const CLI::App* inner : parser.get_subcommands({})) {
    words += inner->get_name() + " ";
    paths += fmt::format("{}'{} {}'", paths.empty() ? "" : " | ", path, inner->get_name());
    add_cases(*inner, path + " " + inner->get_name(), paths, cases);
  }
  for (const CLI::Option* option : parser.get_options()) {
    for (const std::string& name : option->get_lnames()) words += "--" + name + " ";
  }
  cases += fmt::format("    '{}') echo '{}' ;;\n", path, words);
}

Action define_completion(CLI::App& parser) {
  const auto shell = std::make_shared<std::string>();
  parser.add_option("SHELL", *shell, "bash or zsh")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh"}).description(""))
      ->type_name("");
  return [shell, &parser] {
    std::string paths;
    std::string cases;
    add_cases(*parser.get_parent(), "", paths, cases);
    fmt::print(fmt::runtime(kWords), paths, cases);
    fmt::print("{}", *shell == "bash" ? kBash : kZsh);
    return Exit::passed;
  };
}

const Command kCompletion("completion", "Print a script that completes commands and flags",
                          "source <(mxverify completion bash)", define_completion);

}  // namespace
}  // namespace mxv::cli
