#include "collector/sampling/function_names.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>

namespace opline::sampling {
namespace {

// Without its parameters, and cut if it is very long.
std::string Readable(const std::string& symbol) {
  constexpr std::size_t kLongest = 160;
  const std::unique_ptr<char, void (*)(void*)> full(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  if (full == nullptr) return symbol.substr(0, kLongest);
  std::string_view text = full.get();
  text = text.substr(0, text.find(" [clone "));
  if (text.starts_with("operator")) return std::string(text.substr(0, text.find('(')));
  std::string name;
  int depth = 0;
  for (const char letter : text) {
    if (letter == '(' || letter == '<') ++depth;
    if (depth == 0) name += letter;
    if ((letter == ')' || letter == '>') && depth > 0) --depth;
  }
  for (std::size_t at = 0; (at = name.find("::::")) != std::string::npos;) name.erase(at, 2);
  // A template begins with its result, and a method may end in "const".
  name = name.substr(
      0, name.find_first_of(
             ' ', name.rfind("::") == std::string::npos ? name.size() : name.rfind("::")));
  return name.substr(name.rfind(' ') + 1, kLongest);
}

// Empty unless the address lies in code.
std::optional<std::uint64_t> OffsetOfCode(const std::vector<GElf_Phdr>& segments,
                                          GElf_Addr address) {
  for (const GElf_Phdr& one : segments) {
    if (one.p_type == PT_LOAD && (one.p_flags & PF_X) != 0 && address - one.p_vaddr < one.p_filesz)
      return address - one.p_vaddr + one.p_offset;
  }
  return std::nullopt;
}

}  // namespace

FunctionNames FunctionNames::OfLibrary(const std::string& path) {
  // The usual search would ask a server on the network too.
  static constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = dwfl_build_id_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&kCallbacks), dwfl_end);
  Dwfl_Module* module = dwfl_report_elf(session.get(), "", path.c_str(), -1, 0, true);
  GElf_Addr bias = 0;
  Elf* file = module != nullptr ? dwfl_module_getelf(module, &bias) : nullptr;
  std::size_t segment_count = 0;
  if (file == nullptr || elf_getphdrnum(file, &segment_count) != 0) return {};
  std::vector<GElf_Phdr> segments(segment_count);
  for (std::size_t i = 0; i < segment_count; ++i)
    gelf_getphdr(file, static_cast<int>(i), &segments[i]);

  FunctionNames names;
  bool has_local_functions = false;
  for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
    const int type = GELF_ST_TYPE(symbol.st_info);
    const std::optional<std::uint64_t> offset = OffsetOfCode(segments, address - bias);
    if (name == nullptr || *name == '\0' || *name == '$' || *name == '.' ||
        symbol.st_shndx == SHN_UNDEF || !offset || (type != STT_FUNC && type != STT_NOTYPE))
      continue;
    has_local_functions = has_local_functions || GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
    names.functions_.push_back({*offset, symbol.st_size, name});
  }
  names.Sort();
  // Kernels in assembly have no size. Where every function is listed, they last until the next.
  for (std::size_t i = 0; has_local_functions && i + 1 < names.functions_.size(); ++i) {
    Function& one = names.functions_[i];
    if (one.size == 0) one.size = names.functions_[i + 1].begin - one.begin;
  }
  return names;
}

FunctionNames FunctionNames::OfGeneratedCode(pid_t process) {
  const std::string path = fmt::format("/tmp/perf-{}.map", process);
  FunctionNames names;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return names;
  std::ifstream map(path);
  for (Function one{}; std::getline(map >> std::hex >> one.begin >> one.size >> std::ws, one.name);)
    names.functions_.push_back(one);
  names.Sort();
  return names;
}

void FunctionNames::Sort() {
  std::ranges::stable_sort(functions_, {},
                           [](const Function& one) { return std::pair(one.begin, one.size); });
}

std::string FunctionNames::At(std::uint64_t place) const {
  const auto after = std::ranges::upper_bound(functions_, place, {}, &Function::begin);
  if (after == functions_.begin()) return "";
  const Function& one = after[-1];
  return place - one.begin < one.size ? Readable(one.name) : "";
}

}  // namespace opline::sampling
