#include "recorder/processor_name.h"

#include <sys/auxv.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <span>
#include <vector>

#include "base/byte_stream.h"
#include "base/strings.h"

namespace opline::recorder {
namespace {

using NumberedName = std::pair<unsigned, std::string_view>;

constexpr unsigned kArm = 0x41;
constexpr auto kImplementers = std::to_array<NumberedName>({{kArm, "Arm"},
                                                            {0x42, "Broadcom"},
                                                            {0x43, "Cavium"},
                                                            {0x46, "Fujitsu"},
                                                            {0x48, "HiSilicon"},
                                                            {0x4e, "NVIDIA"},
                                                            {0x51, "Qualcomm"},
                                                            {0x53, "Samsung"},
                                                            {0x61, "Apple"},
                                                            {0x6d, "Microsoft"},
                                                            {0xc0, "Ampere"}});
constexpr auto kPartsOfArm = std::to_array<NumberedName>(
    {{0xd03, "Cortex-A53"},   {0xd04, "Cortex-A35"},  {0xd05, "Cortex-A55"},
     {0xd07, "Cortex-A57"},   {0xd08, "Cortex-A72"},  {0xd09, "Cortex-A73"},
     {0xd0a, "Cortex-A75"},   {0xd0b, "Cortex-A76"},  {0xd0c, "Neoverse-N1"},
     {0xd0d, "Cortex-A77"},   {0xd40, "Neoverse-V1"}, {0xd41, "Cortex-A78"},
     {0xd42, "Cortex-A78AE"}, {0xd44, "Cortex-X1"},   {0xd46, "Cortex-A510"},
     {0xd47, "Cortex-A710"},  {0xd48, "Cortex-X2"},   {0xd49, "Neoverse-N2"},
     {0xd4b, "Cortex-A78C"},  {0xd4d, "Cortex-A715"}, {0xd4e, "Cortex-X3"},
     {0xd4f, "Neoverse-V2"},  {0xd80, "Cortex-A520"}, {0xd81, "Cortex-A720"},
     {0xd82, "Cortex-X4"},    {0xd84, "Neoverse-V3"}, {0xd85, "Cortex-X925"},
     {0xd87, "Cortex-A725"},  {0xd8e, "Neoverse-N3"}});

std::string NameOrNumber(std::span<const NumberedName> known, unsigned number,
                         std::string_view what) {
  for (const auto& [id, name] : known) {
    if (id == number) return std::string(name);
  }
  std::array<char, 8> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), number, 16).ptr;
  return std::string(what) + " 0x" + std::string(digits.begin(), end);
}

std::string NameOfCore(unsigned implementer, unsigned part) {
  return NameOrNumber(kImplementers, implementer, "implementer") + " " +
         NameOrNumber(std::span(kPartsOfArm).first(implementer == kArm ? kPartsOfArm.size() : 0),
                      part, "part");
}

// Empty if the line is of another key.
std::string_view ValueOf(std::string_view line, std::string_view key) {
  const std::size_t colon = line.find(": ");
  return line.starts_with(key) && colon != std::string_view::npos ? line.substr(colon + 2) : "";
}

unsigned Hexadecimal(std::string_view text) {
  unsigned number = 0;
  RemovePrefix(text, "0x");
  std::from_chars(text.begin(), text.end(), number, 16);
  return number;
}

}  // namespace

std::string ArmCoresIn(std::string_view cpuinfo) {
  std::vector<std::pair<std::string, int>> kinds;
  unsigned implementer = 0;
  for (const std::string_view line : Split(cpuinfo, "\n")) {
    if (const std::string_view number = ValueOf(line, "CPU implementer"); !number.empty())
      implementer = Hexadecimal(number);
    const std::string_view part = ValueOf(line, "CPU part");
    if (part.empty()) continue;
    const std::string name = NameOfCore(implementer, Hexadecimal(part));
    const auto same = std::ranges::find(kinds, name, &std::pair<std::string, int>::first);
    ++(same != kinds.end() ? *same : kinds.emplace_back(name, 0)).second;
  }
  std::vector<std::string> parts;
  parts.reserve(kinds.size());
  for (const auto& [name, count] : kinds)
    parts.push_back(kinds.size() > 1 ? std::to_string(count) + " x " + name : name);
  return Join(parts, ", ");
}

std::string ProcessorName() {
  auto file = ByteStream::Open("/proc/cpuinfo");
#if defined(__aarch64__)
  if (std::string cores = ArmCoresIn(file ? file->Peek(1 << 20) : ""); !cores.empty()) return cores;
  // An emulator shows the file of the machine that it runs on.
  if ((getauxval(AT_HWCAP) & HWCAP_CPUID) == 0) return "";
  std::uint64_t id = 0;
  asm volatile("mrs %0, midr_el1" : "=r"(id));
  return NameOfCore(id >> 24 & 0xFF, id >> 4 & 0xFFF);
#else
  for (const std::string_view line : Split(file ? file->Peek(1 << 10) : "", "\n")) {
    if (const std::string_view name = ValueOf(line, "model name"); !name.empty())
      return std::string(name);
  }
  return "";
#endif
}

}  // namespace opline::recorder
