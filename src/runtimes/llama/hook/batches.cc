#include "runtimes/llama/hook/batches.h"

#include <algorithm>
#include <map>
#include <set>

#include "kit/hook/lock.h"

namespace opline::llama {
namespace {

constexpr std::int32_t kNoToken = -1;

struct Entry {
  std::int32_t sequence = 0;
  std::int32_t token = kNoToken;
  std::optional<std::int32_t> position{};
};
struct OpaqueBatches : std::map<Handle, std::vector<Entry>> {};

BatchSummary SummarizeEntries(std::int32_t count, const auto& entry_at) {
  if (count <= 0) return {};
  const Entry first = entry_at(0);
  BatchSummary summary{count, true, first.sequence, first.position, first.position};
  std::set<std::int32_t> sequences;
  for (std::int32_t i = 1; i < count && summary.has_one_for_each_sequence; ++i) {
    const Entry entry = entry_at(i);
    summary.has_one_for_each_sequence =
        entry.sequence != first.sequence && sequences.insert(entry.sequence).second;
    summary.furthest_position = std::max(summary.furthest_position, entry.position);
  }
  return summary;
}

// An entry whose token is refused stays in the batch, so its place goes by the index returned.
std::int32_t NoteEntry(Handle batch, std::int32_t index, Entry entry) {
  if (index < 0) return index;
  const hook::Shared<OpaqueBatches> batches;
  std::vector<Entry>& entries = (*batches)[batch];
  entries.resize(index);
  entries.push_back(entry);
  return index;
}

std::int32_t AddToken(hook::Next<std::int32_t(Handle, std::int32_t, std::int32_t)> next,
                      Handle batch, std::int32_t sequence, std::int32_t token) {
  return NoteEntry(batch, next(batch, sequence, token), {sequence, token});
}

// For llama_batch_ext_add too, which lacks the last argument.
std::int32_t AddRow(hook::Next<std::int32_t(Handle, std::int32_t, std::int32_t)> next, Handle batch,
                    std::int32_t sequence, std::int32_t row) {
  return NoteEntry(batch, next(batch, sequence, row), {sequence});
}

struct Embedding {
  const float* data;
  std::size_t rows;
  std::size_t width;
};

std::int32_t AddEmbedding(hook::Next<std::int32_t(Handle, std::int32_t, Embedding)> next,
                          Handle batch, std::int32_t sequence, Embedding embedding) {
  return NoteEntry(batch, next(batch, sequence, embedding), {sequence});
}

bool SetPosition(hook::Next<bool(Handle, std::int32_t, const std::int32_t*)> next, Handle batch,
                 std::int32_t index, const std::int32_t* position) {
  if (!next(batch, index, position)) return false;
  const hook::Shared<OpaqueBatches> batches;
  std::vector<Entry>& entries = (*batches)[batch];
  if (index >= std::ssize(entries)) entries.resize(static_cast<std::size_t>(index) + 1);
  entries[index].position = *position;
  return true;
}

void ClearBatch(hook::Next<void(Handle)> next, Handle batch) {
  (*hook::Shared<OpaqueBatches>())[batch].clear();
  next(batch);
}

void FreeBatch(hook::Next<void(Handle)> next, Handle batch) {
  hook::Shared<OpaqueBatches>()->erase(batch);
  next(batch);
}

}  // namespace

BatchSummary Summarize(const Batch& batch) {
  return SummarizeEntries(batch.count, [&](std::int32_t i) {
    return Entry{
        .sequence = batch.sequences != nullptr ? *batch.sequences[i] : 0,
        .position = batch.positions != nullptr ? std::optional(batch.positions[i]) : std::nullopt};
  });
}

BatchSummary SummarizeOpaque(Handle batch) {
  const hook::Shared<OpaqueBatches> batches;
  const auto found = batches->find(batch);
  if (found == batches->end()) return {};
  const std::vector<Entry>& entries = found->second;
  BatchSummary summary = SummarizeEntries(static_cast<std::int32_t>(entries.size()),
                                          [&](std::int32_t i) { return entries[i]; });
  if (entries.size() > 2) return summary;
  for (const Entry& entry : entries) summary.pair_of_tokens.push_back(entry.token);
  return summary;
}

void WatchOpaqueBatches(hook::Redirects& redirects) {
  redirects.Add<AddToken>("llama_batch_ext_add_token");
  for (const char* name : {"llama_batch_ext_add", "llama_batch_ext_add_embd_row"})
    redirects.Add<AddRow, 2 * hook::kUsualCopies>(name);
  redirects.Add<AddEmbedding>("llama_batch_ext_add_embd");
  redirects.Add<SetPosition>("llama_batch_ext_set_pos");
  redirects.Add<ClearBatch>("llama_batch_ext_clear");
  redirects.Add<FreeBatch>("llama_batch_ext_free");
}

}  // namespace opline::llama
