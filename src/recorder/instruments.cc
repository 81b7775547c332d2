#include "recorder/instruments.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "recorder/guarded.h"

namespace opline::recorder {
namespace {

// Fixed, so that measuring never allocates. Deeper steps count in the one around them.
constexpr std::size_t kMaxDepth = 64;

bool Measures(const Instrument& instrument, std::uint32_t around) {
  return instrument.unavailable.empty() && around <= instrument.calls.around;
}

bool CountsWorkers(const Instrument& instrument) {
  return instrument.is_of_thread && Measures(instrument, OPLINE_AROUND_RUN);
}

// One for each stock instrument that counts workers.
constinit thread_local std::array<std::array<std::uint64_t, 4>, 8> g_worker_states{};

}  // namespace

InstrumentStack::InstrumentStack(std::shared_ptr<const Instruments> instruments)
    : instruments_(std::move(instruments)),
      by_workers_(instruments_->size()),
      slots_(kMaxDepth * instruments_->size()) {
  counts_workers_ = std::any_of(instruments_->begin(), instruments_->end(), CountsWorkers);
  frames_.reserve(kMaxDepth);
  measures_steps_ = std::any_of(instruments_->begin(), instruments_->end(),
                                [](const auto& one) { return Measures(one, OPLINE_AROUND_STEP); });
}

std::uint32_t InstrumentStack::innermost_step() const {
  return !frames_.empty() && frames_.back().around == OPLINE_AROUND_STEP ? frames_.back().id : 0;
}

void InstrumentStack::Start(std::uint32_t around, std::uint32_t id) {
  if (frames_.size() == kMaxDepth) return;
  const HostState host;
  Slot* slot = SlotsAt(frames_.size());
  frames_.push_back({around, id});
  for (const Instrument& instrument : *instruments_) {
    *slot = {.by_workers = by_workers_[&instrument - instruments_->data()]};
    if (Measures(instrument, around) && instrument.calls.start != nullptr) {
      instrument.calls.start(instrument.calls.user, around, slot->state.data());
    }
    ++slot;
  }
}

void InstrumentStack::Stop(std::uint32_t around, std::uint32_t id, RingWriter& writer) {
  const auto frame = std::find_if(frames_.rbegin(), frames_.rend(), [&](const Frame& open) {
    return open.around == around && open.id == id;
  });
  if (frame == frames_.rend()) return;
  frames_.erase(std::prev(frame.base()), frames_.end());
  const HostState host;
  const Instruments& all = *instruments_;
  Slot* slots = SlotsAt(frames_.size());
  for (std::size_t i = all.size(); i-- > 0;) {
    if (!Measures(all[i], around)) continue;
    slots[i].value = all[i].calls.stop(all[i].calls.user, around, slots[i].state.data()) +
                     (by_workers_[i] - slots[i].by_workers);
  }
  const bool is_nested_step = around == OPLINE_AROUND_STEP && innermost_step() != 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!Measures(all[i], around)) continue;
    if (is_nested_step && all[i].calls.absolute == 0)
      SlotsAt(frames_.size() - 1)[i].nested += slots[i].value;
    writer.Write(format::Tag(format::EventKind::kReading, around), all[i].counter,
                 {std::bit_cast<std::uint64_t>(slots[i].value - slots[i].nested)});
  }
}

void InstrumentStack::StartWorker() const {
  const HostState host;
  auto* state = g_worker_states.data();
  for (const Instrument& one : *instruments_) {
    if (CountsWorkers(one)) one.calls.start(one.calls.user, OPLINE_AROUND_RUN, (state++)->data());
  }
}

void InstrumentStack::StopWorker() {
  const HostState host;
  const auto* state = g_worker_states.data();
  for (std::size_t i = 0; i < instruments_->size(); ++i) {
    const opline_instrument& calls = (*instruments_)[i].calls;
    if (!CountsWorkers((*instruments_)[i])) continue;
    const double value = calls.stop(calls.user, OPLINE_AROUND_RUN, (state++)->data());
    if (!std::isnan(value)) by_workers_[i] += value;
  }
}

}  // namespace opline::recorder
