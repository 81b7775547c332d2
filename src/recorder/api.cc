// The exported functions. There is one recorder in a process, so each goes to the copy of the
// library that was loaded first: a program's and a hook's then share rings, ids and the current
// step.
#include <link.h>

#include <atomic>
#include <cstddef>
#include <cstring>

#include "recorder/calls.h"
#include "recorder/control.h"
#include "recorder/guarded.h"
#include "recorder/process.h"

namespace opline::recorder {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses): these make declarations.
struct Table {
  std::size_t size;
  void (*add_epoch_copy)(std::uint32_t* epoch);
#define OPLINE_MEMBER(result, name, parameters, arguments) result(*name) parameters noexcept;
  OPLINE_CALLS(OPLINE_MEMBER)
};

#define OPLINE_OWN(result, name, parameters, arguments) calls::name,
constexpr Table kOwnTable = {
    sizeof(Table),
    [](std::uint32_t* epoch) { Guarded([&] { Process::Get().AddEpochCopy(epoch); }); },
    OPLINE_CALLS(OPLINE_OWN)};

constexpr std::string_view kNoteName{"opline\0", 7};

}  // namespace

// Other copies find this through an ELF note that holds the distance to it. Unlike a symbol, that
// works whatever a library is called and however it was loaded.
[[gnu::used]] std::atomic<const Table*> g_table asm("opline_table_in_use") = nullptr;
asm(R"(.pushsection .note.opline, "a", %note
       .balign 4
       .long 7, 4, 1
       .asciz "opline"
       .balign 4
       .long opline_table_in_use - .
       .popsection)");

namespace {

const Table* TableInNotes(const char* note, const char* end, std::size_t alignment) {
  const auto padded = [&](std::size_t size) {
    return (size + alignment - 1) / alignment * alignment;
  };
  for (ElfW(Nhdr) header{}; note + sizeof(header) <= end;) {
    std::memcpy(&header, note, sizeof(header));
    const char* content = note + padded(sizeof(header) + header.n_namesz);
    if (content + header.n_descsz > end) break;
    if (std::string_view(note + sizeof(header), header.n_namesz) == kNoteName &&
        header.n_descsz == 4) {
      std::int32_t distance = 0;
      std::memcpy(&distance, content, sizeof(distance));
      return *reinterpret_cast<const std::atomic<const Table*>*>(content + distance);
    }
    note = content + padded(header.n_descsz);
  }
  return nullptr;
}

const Table* FindFirstCopy() {
  const Table* found = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* result) {
        auto& table = *static_cast<const Table**>(result);
        for (int i = 0; i < library->dlpi_phnum && table == nullptr; ++i) {
          const ElfW(Phdr)& segment = library->dlpi_phdr[i];
          if (segment.p_type != PT_NOTE) continue;
          // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
          const auto* notes = reinterpret_cast<const char*>(library->dlpi_addr + segment.p_vaddr);
          table = TableInNotes(notes, notes + segment.p_memsz, segment.p_align == 8 ? 8 : 4);
        }
        return table != nullptr ? 1 : 0;
      },
      &found);
  return found;
}

// The loader runs this before the code of anything that uses the library, one library at a time.
[[gnu::constructor]] void OnLoad() {
  const Table* first = FindFirstCopy();
  const Table* table = first != nullptr ? first : &kOwnTable;
  g_table = table;
  table->add_epoch_copy(&opline_internal_epoch);
  if (first == nullptr) Guarded(Control::Install);
}

}  // namespace
}  // namespace opline::recorder

uint32_t opline_internal_epoch = 0;

// An older first copy lacks the later functions, and they do nothing.
#define OPLINE_EXPORT(result, name, parameters, arguments)                          \
  result opline_##name parameters noexcept {                                        \
    using opline::recorder::Table;                                                  \
    using Result = result;                                                          \
    const Table* table = opline::recorder::g_table.load(std::memory_order_acquire); \
    if (table == nullptr || table->size <= offsetof(Table, name)) return Result();  \
    return table->name arguments;                                                   \
  }
OPLINE_CALLS(OPLINE_EXPORT)
// NOLINTEND(bugprone-macro-parentheses)

// The parentheses keep the header's macros away from the names.
void(opline_step_begin)(opline_id step) noexcept { opline_step_begin(step); }
void(opline_step_end)(opline_id step) noexcept { opline_step_end(step); }
void(opline_step_next)(opline_id step) noexcept { opline_step_next(step); }
void(opline_scope_begin)(opline_id name) noexcept { opline_scope_begin(name); }
void(opline_scope_end)(opline_id name) noexcept { opline_scope_end(name); }
