#include "collector/sampling/code_kinds.h"

namespace opline::sampling {
namespace {

CodeKind VectorKind(int bits) {
  if (bits >= 512) return CodeKind::kVector512;
  return bits >= 256 ? CodeKind::kVector256 : CodeKind::kVector128;
}

}  // namespace

CodeKind InstructionMix::Kind() const {
  // A compiler may pair two operations of scalar code, or copy a struct through a register.
  constexpr int kScalarsForStrayVector = 2, kOthersForStrayMove = 8;
  if (all == 0) return CodeKind::kUnknown;
  if (matrix > 0) return CodeKind::kMatrix;
  if (vector > 0 && scalar_floats <= kScalarsForStrayVector * vector)
    return VectorKind(vector_bits);
  if (pauses > 0) return CodeKind::kSpin;
  if (scalar_floats > 0) return CodeKind::kScalar;
  if (logic > 0) return VectorKind(logic_bits);
  return moves * kOthersForStrayMove >= all ? CodeKind::kCopy : CodeKind::kScalar;
}

}  // namespace opline::sampling
