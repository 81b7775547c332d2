#include <Zydis/Zydis.h>
#include <cpuid.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "base/strings.h"
#include "collector/sampling/code_kinds.h"

namespace opline::sampling {
namespace {

using Bytes = std::span<const std::uint8_t>;

bool BeginsWithAny(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view one) { return name.starts_with(one); });
}

struct Instruction {
  static std::optional<Instruction> At(Bytes code, std::size_t position) {
    static const ZydisDecoder kDecoder = [] {
      ZydisDecoder decoder;
      ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
      return decoder;
    }();
    Instruction found;
    if (position >= code.size() ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&kDecoder, &found.context, &code[position],
                                                    code.size() - position, &found.decoded)))
      return std::nullopt;
    found.decoder = &kDecoder;
    return found;
  }

  ZydisInstructionCategory category() const { return decoded.meta.category; }
  bool is_jump() const { return category() == ZYDIS_CATEGORY_UNCOND_BR; }
  bool is_return() const { return category() == ZYDIS_CATEGORY_RET; }
  // From its end. Empty unless it is a direct branch.
  std::optional<std::int64_t> distance() const {
    const bool is_branch = is_jump() || category() == ZYDIS_CATEGORY_COND_BR;
    return is_branch && decoded.raw.imm[0].is_relative != 0
               ? std::optional(decoded.raw.imm[0].value.s)
               : std::nullopt;
  }

  struct Vectors {
    int bits = 0;  // Of the widest.
    bool are_all_one = true;
  };
  Vectors vectors() const {
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    ZydisDecoderDecodeOperands(decoder, &context, &decoded, operands.data(),
                               decoded.operand_count_visible);
    Vectors found;
    for (const ZydisDecodedOperand& one :
         std::span(operands).first(decoded.operand_count_visible)) {
      const ZydisRegister name =
          one.type == ZYDIS_OPERAND_TYPE_REGISTER ? one.reg.value : ZYDIS_REGISTER_NONE;
      const ZydisRegisterClass kind = ZydisRegisterGetClass(name);
      if (kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_YMM || kind == ZYDIS_REGCLASS_ZMM)
        found.bits =
            std::max<int>(found.bits, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name));
      if (kind != ZYDIS_REGCLASS_MASK && name != operands[0].reg.value) found.are_all_one = false;
    }
    return found;
  }

  const ZydisDecoder* decoder;
  ZydisDecoderContext context;
  ZydisDecodedInstruction decoded;
};

// A loop may hold a path for another processor, which never runs.
bool CanRun(const Instruction& one) {
  static const auto kFeatures = [] {
    std::array<unsigned, 4> first{}, second{};
    __get_cpuid_count(7, 0, first.data(), &first[1], &first[2], &first[3]);
    __get_cpuid_count(7, 1, second.data(), &second[1], &second[2], &second[3]);
    return std::array{(first[2] >> 11 & 1) != 0, (second[0] >> 4 & 1) != 0,
                      (first[3] >> 24 & 1) != 0};
  }();
  const auto [has_wide_vnni, has_vnni, has_tiles] = kFeatures;
  const std::string_view set = ZydisISASetGetString(one.decoded.meta.isa_set);
  if (set.starts_with("AVX512_VNNI")) return has_wide_vnni;
  if (set.starts_with("AVX512")) return VectorBits() == 512;
  if (set.starts_with("AVX_VNNI")) return has_vnni;
  return !set.starts_with("AMX") || has_tiles;
}

// "addsd" works on one double, but "pminsd" on signed words.
bool IsScalarFloat(std::string_view name) {
  if (name.starts_with('p') || name.starts_with("broadcast")) return false;
  return name.ends_with("ss") || name.ends_with("sd") || name.ends_with("sh") ||
         (name.starts_with("cvt") &&
          (Contains(name, "ss2") || Contains(name, "sd2") || Contains(name, "sh2")));
}

void CountVector(std::string_view name, Instruction::Vectors vectors, InstructionMix& mix) {
  RemovePrefix(name, "v");
  if (BeginsWithAny(name, {"pdp", "pmaddubsw", "pmaddwd", "dpbf16"})) {
    ++mix.matrix;
  } else if (IsOneOf(name, {"movss", "movsd", "movsh", "movd", "movq"})) {
    return;  // One element, as a scalar load moves.
  } else if (IsScalarFloat(name)) {
    ++mix.scalar_floats;
  } else if (BeginsWithAny(name,
                           {"mov",     "lddqu",   "maskmov", "pmaskmov", "broadcast", "pbroadcast",
                            "shuf",    "pshuf",   "unpck",   "punpck",   "perm",      "palignr",
                            "align",   "insert",  "pinsr",   "extract",  "pextr",     "gather",
                            "pgather", "scatter", "pscatter"})) {
    ++mix.moves;
  } else if (BeginsWithAny(name, {"and", "pand", "or", "por", "xor", "pxor", "blend", "pblend",
                                  "pternlog"})) {
    // With one register throughout, it makes a zero.
    if (!vectors.are_all_one) ++mix.logic, mix.logic_bits = std::max(mix.logic_bits, vectors.bits);
  } else {
    mix.AddVector(vectors.bits);
  }
}

void CountX86(const Instruction& one, InstructionMix& mix) {
  ++mix.all;
  if (!CanRun(one)) return;
  const std::string_view name = ZydisMnemonicGetString(one.decoded.mnemonic);
  if (IsOneOf(name, {"pause", "tpause", "umwait", "mwaitx"})) {
    ++mix.pauses;
  } else if (one.category() == ZYDIS_CATEGORY_AMX_TILE) {
    ++mix.matrix;
  } else if (one.category() == ZYDIS_CATEGORY_X87_ALU) {
    ++mix.scalar_floats;
  } else if (const Instruction::Vectors vectors = one.vectors(); vectors.bits > 0) {
    CountVector(name, vectors, mix);
  }
}

// Empty unless the instructions from `begin` on lead to the one at `position`, without a return.
// Otherwise the branch went to another function.
std::optional<InstructionMix> MixOfLoop(Bytes code, std::size_t begin, std::size_t position,
                                        std::size_t end) {
  InstructionMix mix;
  for (std::size_t at = begin; at < end;) {
    const std::optional<Instruction> one = Instruction::At(code, at);
    if (!one || one->is_return() || (at < position && at + one->decoded.length > position))
      return std::nullopt;
    CountX86(*one, mix);
    at += one->decoded.length;
  }
  return mix;
}

}  // namespace

CodeKind KindOfCode(Bytes code, std::size_t position) {
  constexpr int kLongestStraight = 64;
  // The interrupt lands after a pause, where its loop may already have been left.
  if (position >= 2 && code[position - 2] == 0xF3 && code[position - 1] == 0x90)
    return CodeKind::kSpin;
  InstructionMix straight;
  bool is_straight = true;
  for (std::size_t at = position;
       const std::optional<Instruction> one = Instruction::At(code, at);) {
    if (at == position && (one->decoded.attributes & ZYDIS_ATTRIB_HAS_REP) != 0)
      return CodeKind::kCopy;
    if (is_straight) CountX86(*one, straight);
    if (one->is_return()) return straight.Kind();
    is_straight = is_straight && !one->is_jump() && straight.all < kLongestStraight;
    at += one->decoded.length;
    const std::int64_t target = static_cast<std::int64_t>(at) + one->distance().value_or(0);
    if (target < 0 || target > static_cast<std::int64_t>(position)) continue;
    if (const std::optional<InstructionMix> loop = MixOfLoop(code, target, position, at))
      return loop->Kind();
  }
  // What cannot be decoded is newer than the decoder, and so no plain code.
  const bool is_telling = !is_straight || straight.matrix + straight.vector > 0;
  return is_telling ? straight.Kind() : CodeKind::kUnknown;
}

int VectorBits() {
  if (__builtin_cpu_supports("avx512f")) return 512;
  return __builtin_cpu_supports("avx2") ? 256 : 128;
}

}  // namespace opline::sampling
