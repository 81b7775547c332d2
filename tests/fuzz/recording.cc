// Recordings. No change of bytes would pass a checksum, so most are made inside a chunk.
#include <sys/mman.h>
#include <unistd.h>

#include <random>
#include <vector>

#include "exercise.h"
#include "format/reader.h"
#include "format/writer.h"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

namespace opline::format {
namespace {

struct OwnedChunk {
  ChunkKind kind;
  SourceId source;
  std::string payload;
};

std::vector<OwnedChunk> ChunksOf(std::string_view recording) {
  std::vector<OwnedChunk> chunks;
  ByteStream input = ByteStream::FromBytes(std::string(recording));
  (void)ReadChunks(input, [&](const Chunk& chunk) {
    if (chunk.kind != ChunkKind::kEnd)
      chunks.push_back({chunk.kind, chunk.source, std::string(chunk.payload)});
  });
  return chunks;
}

// Messages nest with their lengths before them, so a change of size seldom survives.
void MutatePayload(std::string& payload, std::minstd_rand& random) {
  constexpr std::size_t kRoomToGrow = 64;
  if (payload.size() > 2 && random() % 4 != 0) {
    const std::size_t at = random() % (payload.size() - 1);
    const std::size_t size = 1 + random() % std::min<std::size_t>(payload.size() - at, 8);
    LLVMFuzzerMutate(&payload[at], size, size);
    return;
  }
  const std::size_t size = payload.size();
  payload.resize(size + kRoomToGrow);
  payload.resize(LLVMFuzzerMutate(payload.data(), size, payload.size()));
}

void MutateChunks(std::vector<OwnedChunk>& chunks, std::minstd_rand& random) {
  const auto any = [&] { return chunks.begin() + random() % chunks.size(); };
  switch (random() % 32) {
    case 0:
      chunks.erase(any());
      return;
    case 1:
      return chunks.push_back(OwnedChunk(*any()));
    case 2:
      return std::iter_swap(any(), any());
    case 3:
      any()->source = random() % 3;
      return;
    default:
      return MutatePayload(any()->payload, random);
  }
}

}  // namespace
}  // namespace opline::format

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  using namespace opline;
  std::minstd_rand random(seed);
  std::vector<format::OwnedChunk> chunks = format::ChunksOf({data, size});
  if (chunks.empty() || random() % 16 == 0) return LLVMFuzzerMutate(data, size, max_size);
  format::MutateChunks(chunks, random);
  const UniqueFd file(memfd_create("recording", 0));
  format::Writer writer(file.get());
  for (const format::OwnedChunk& chunk : chunks)
    writer.Write(chunk.kind, chunk.source, chunk.payload);
  writer.Finish();
  return static_cast<std::size_t>(std::max<ssize_t>(pread(file.get(), data, max_size, 0), 0));
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  if (opline::format::IsRecording({data, size})) opline::ExerciseProfile({data, size});
  return 0;
}
