// Every library with NVTX in it loads this module, and has its own table of functions filled in.
#include <cwchar>
#include <filesystem>

#include "kit/hook/module.h"
#include "runtimes/nvtx/hook/ranges.h"

namespace opline::nvtx {
namespace {

// An nvtxEventAttributes_t.
struct Attributes {
  enum TextType : std::int32_t { kAscii = 1, kWide = 2, kRegistered = 3 };

  std::uint16_t version, size;
  std::uint32_t category, color_type, color, payload_type, reserved;
  std::uint64_t payload;
  TextType text_type;
  const void* text;
};

// An NvtxExportTableCallbacks.
struct Callbacks {
  std::size_t size;
  int (*get_table)(int module, void**** table, unsigned* last);
};

enum Module : std::uint8_t { kCore = 1, kDomains = 5 };
// What a push or a pop returns without a tool, so that the program goes on as it would alone.
constexpr int kNoDepth = -2;

std::string_view TextOf(const char* text) { return text != nullptr ? text : ""; }

std::string TextOf(const wchar_t* text) try {
  if (text == nullptr) return "";
  return std::filesystem::path(std::u32string(text, text + std::wcslen(text))).string();
} catch (const std::filesystem::filesystem_error&) {
  return "(not Unicode)";
}

auto WithText(const Attributes* attributes, const auto& use) {
  if (attributes == nullptr || attributes->size < sizeof(Attributes)) return use("");
  if (attributes->text_type == Attributes::kWide)
    return use(TextOf(static_cast<const wchar_t*>(attributes->text)));
  const bool is_narrow = attributes->text_type == Attributes::kAscii ||
                         attributes->text_type == Attributes::kRegistered;
  return use(is_narrow ? TextOf(static_cast<const char*>(attributes->text)) : "");
}

int PushIn(const Domain* domain, const Attributes* attributes) {
  WithText(attributes, [&](std::string_view text) { PushRange(domain, text); });
  return kNoDepth;
}

int PopIn(const Domain* domain) {
  PopRange(domain);
  return kNoDepth;
}

std::uint64_t StartIn(const Domain* domain, const Attributes* attributes) {
  return WithText(attributes, [&](std::string_view text) { return StartRange(domain, text); });
}

template <typename Character>
struct ForText {
  static int Push(const Character* text) {
    PushRange(nullptr, TextOf(text));
    return kNoDepth;
  }
  static std::uint64_t Start(const Character* text) { return StartRange(nullptr, TextOf(text)); }
  static const char* Register(const Domain* /*domain*/, const Character* text) {
    return KeepText(TextOf(text));
  }
  static const Domain* CreateDomain(const Character* name) { return DomainNamed(TextOf(name)); }
};

// The numbers are NVTX's ids of callbacks. Those that are not set do nothing.
void Install(const Callbacks& callbacks) {
  const auto set = [&](Module module, unsigned id, auto* function) {
    void*** table = nullptr;
    unsigned last = 0;
    if (callbacks.get_table(module, &table, &last) != 0 && id <= last && table[id] != nullptr)
      *table[id] = reinterpret_cast<void*>(function);
  };
  set(
      kCore, 4, +[](const Attributes* attributes) { return StartIn(nullptr, attributes); });
  set(kCore, 5, ForText<char>::Start);
  set(kCore, 6, ForText<wchar_t>::Start);
  set(kCore, 7, EndRange);
  set(
      kCore, 8, +[](const Attributes* attributes) { return PushIn(nullptr, attributes); });
  set(kCore, 9, ForText<char>::Push);
  set(kCore, 10, ForText<wchar_t>::Push);
  set(
      kCore, 11, +[] { return PopIn(nullptr); });
  set(kDomains, 2, StartIn);
  set(
      kDomains, 3, +[](const Domain* /*domain*/, std::uint64_t id) { EndRange(id); });
  set(kDomains, 4, PushIn);
  set(kDomains, 5, PopIn);
  set(kDomains, 10, ForText<char>::Register);
  set(kDomains, 11, ForText<wchar_t>::Register);
  set(kDomains, 12, ForText<char>::CreateDomain);
  set(kDomains, 13, ForText<wchar_t>::CreateDomain);
}

}  // namespace
}  // namespace opline::nvtx

void opline::hook::Attach(const Library& /*library*/) {}

extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    const void* (*get_table)(std::uint32_t id)) {
  constexpr std::uint32_t kCallbacks = 1;
  const auto* callbacks = static_cast<const opline::nvtx::Callbacks*>(get_table(kCallbacks));
  if (callbacks == nullptr || callbacks->size < sizeof(*callbacks)) return 0;
  opline::nvtx::Install(*callbacks);
  return 1;
}
