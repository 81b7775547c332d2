#include "driver/trial.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "analysis/anonymize.h"
#include "analysis/diff/gate.h"
#include "analysis/diff/tuning.h"
#include "base/proto.h"
#include "collector/output_file.h"
#include "collector/signals.h"
#include "driver/outputs.h"
#include "machine/measure.h"

namespace opline {
namespace {

using namespace std::chrono_literals;
using runner::RunMode;

// Short, so that neighbours meet the same machine.
constexpr Nanos kTurnTime = 6ms;
constexpr Nanos kRoundTime = 100ms;  // For each contender.
constexpr std::size_t kMostRunsInTurn = 500;
constexpr std::size_t kWarmupRuns = 2;

constexpr std::size_t kFewestRounds = 8;
constexpr std::size_t kFewestRoundsToLose = 4;
constexpr std::size_t kMostRounds = 200;
// Once the answer is clear, it goes on for precision's sake only until then.
constexpr Nanos kUsualTrial = 10s;
constexpr Nanos kLongestTrial = 60s;
// A gate is looked at after every round, and each look is a chance to pass by luck.
constexpr double kLooks = 25;
constexpr double kPreciseWidth = 0.03;  // Of a ratio's interval, relative to it.

// One model in one process.
class Entrant {
 public:
  static Result<std::unique_ptr<Entrant>> Start(PreparedModel& model, bool profiles,
                                                const std::function<void()>& on_wait) {
    OPLINE_LET(file, OutputFile::Create(std::nullopt, OutputFile::Replaces::kNothing));
    OPLINE_LET(collector, Collector::Start(file.fd(), {}, {}));
    auto entrant = std::make_unique<Entrant>(std::move(file), std::move(collector), profiles);
    OPLINE_LET(loaded, model.Load(*entrant->collector_, entrant->runner_, on_wait));
    entrant->threads = loaded.threads;
    entrant->load_ns = loaded.load_ns;
    entrant->model_ = &model;
    if (profiles) entrant->run_limit_ = loaded.profiled_run_limit;
    if (!profiles) OPLINE_TRY(entrant->runner_->Call(runner::kFinish));
    return entrant;
  }
  Entrant(OutputFile file, std::unique_ptr<Collector> collector, bool profiles)
      : file_(std::move(file)), collector_(std::move(collector)), profiles_(profiles) {}

  Status WarmUp() {
    OPLINE_LET(latencies, Run(kWarmupRuns, 0));
    latency = std::max(Nanos(std::ranges::min(latencies)), Nanos(1));
    return {};
  }

  // The first run after a change of process refills the caches, and counts only if it is long.
  Status RunBlock(std::size_t blocks_in_round) {
    const std::size_t uncounted = latency < kTurnTime ? 1 : 0;
    std::size_t counted = std::clamp<std::size_t>(kTurnTime / latency, 1, kMostRunsInTurn);
    if (run_limit_)
      counted = std::clamp<std::size_t>(
          std::max<std::int64_t>(*run_limit_, 0) / (4 * blocks_in_round), 1, counted);
    OPLINE_LET(latencies, Run(uncounted, counted));
    block_sizes_.push_back(counted);
    times_.insert(times_.end(), latencies.begin() + static_cast<std::ptrdiff_t>(uncounted),
                  latencies.end());
    return {};
  }

  void Pin(int processor) const {
    cpu_set_t one{};
    CPU_SET(processor, &one);
    sched_setaffinity(runner_->pid(), sizeof(one), &one);
  }

  Result<runner::Reply> Call(char type, const std::string& request = {}) {
    // An idle pool's threads spin.
    kill(runner_->pid(), SIGCONT);
    Result<runner::Reply> reply = runner_->Call(type, request);
    if (runner_->alive()) kill(runner_->pid(), SIGSTOP);
    return reply;
  }

  Result<std::vector<runner::Input>> Outputs() {
    OPLINE_LET(reply, Call(runner::kOutputs));
    NameOutputs(reply.outputs, model_->declared_outputs);
    return std::move(reply.outputs);
  }

  Result<Contender> Finish(bool wants_outputs, TeamTime team_time) {
    Contender contender;
    if (profiles_) OPLINE_TRY(Call(runner::kFinish));
    if (wants_outputs) {
      // They are not worth losing the times for.
      if (auto outputs = Outputs()) contender.outputs = std::move(*outputs);
    }
    runner_->Stop();
    collector_->Finish();
    if (!profiles_) {
      contender.phases = {{.latencies = {BlockMedians(times_, block_sizes_)}}};
      return contender;
    }
    OPLINE_TRY(collector_->CheckWritten());
    ByteStream recording = file_.ReadBack();
    OPLINE_LET(profile, model_->context->read_recording(recording));
    if (model_->anonymizes) Anonymize(profile);
    const auto shared = std::make_shared<const Profile>(std::move(profile));
    for (const CountedPhase& phase : model_->phases) {
      OPLINE_LET(sample, CountRuns(shared, phase, team_time));
      Contender::Phase& timed = contender.phases.emplace_back();
      timed.latencies = {sample.InBlocks(sample.Latencies())};
      timed.samples.push_back(std::move(sample));
    }
    return contender;
  }

  Nanos latency{};
  int threads = 0;
  std::int64_t load_ns = 0;

 private:
  Result<CountedRuns> CountRuns(const std::shared_ptr<const Profile>& profile,
                                const CountedPhase& phase, TeamTime team_time) const {
    std::vector<std::size_t> sizes = block_sizes_;
    for (std::size_t& size : sizes) size *= phase.runs_in_each;
    OPLINE_LET(samples, CountedRuns::Of(profile, {.phase = phase.name}, sizes, team_time));
    if (samples.front().selection().runs.size() == phase.runs_in_each * times_.size())
      return std::move(samples.front());
    return Error{"runs were lost from the recording", "give OPLINE_RING_EVENTS a larger number",
                 Fault::kRuntime};
  }

  Result<std::vector<std::int64_t>> Run(std::size_t uncounted, std::size_t counted) {
    runner::RunRequest request{
        std::vector(uncounted, profiles_ ? RunMode::kWarmup : RunMode::kUnprofiled)};
    request.modes.resize(uncounted + counted,
                         profiles_ ? RunMode::kProfiled : RunMode::kUnprofiled);
    OPLINE_LET(reply, Call(runner::kRun, proto::Encode(request)));
    if (run_limit_) collector_->drain().Describe(DescribeMetered(request, reply));
    std::vector<std::int64_t> latencies;
    latencies.reserve(reply.runs.size());
    // While the calling thread is away, the others of a team go on.
    for (const runner::TimedRun& run : reply.runs)
      latencies.push_back(threads == 1 ? run.net_ns() : run.latency_ns);
    return latencies;
  }

  const PreparedModel* model_ = nullptr;
  OutputFile file_;
  std::unique_ptr<Collector> collector_;
  std::unique_ptr<RunnerProcess> runner_;
  bool profiles_;
  std::optional<std::int64_t> run_limit_;
  std::vector<std::size_t> block_sizes_;
  std::vector<double> times_;
};

Error Naming(const PreparedModel& model, const Error& error) {
  if (error.fault == Fault::kInterrupted) return error;
  return {fmt::format("{}: {}", std::filesystem::path(model.request.model_path).filename().string(),
                      error.what),
          error.hint, error.fault};
}

void AddRound(Contender round, Contender& all) {
  all.phases.resize(round.phases.size());
  for (std::size_t i = 0; i < all.phases.size(); ++i) {
    all.phases[i].latencies.push_back(round.phases[i].latencies.front());
    std::ranges::move(round.phases[i].samples, std::back_inserter(all.phases[i].samples));
  }
  if (all.outputs.empty()) all.outputs = std::move(round.outputs);
}

Status RunRound(std::span<PreparedModel* const> models, const TrialOptions& options,
                std::size_t round, std::vector<Contender>& contenders,
                const std::function<void()>& on_wait) {
  const std::size_t count = models.size();
  std::vector<std::unique_ptr<Entrant>> entrants(count);
  // Whoever loads or runs first changes with every round and block.
  const auto for_each = [&](std::size_t turn, const auto& step) -> Status {
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t i = turn % 2 == 0 ? k : count - 1 - k;
      if (const Status done = step(i); !done) return Naming(*models[i], done.error());
    }
    return {};
  };
  OPLINE_TRY(for_each(round, [&](std::size_t i) -> Status {
    OPLINE_LET(entrant, Entrant::Start(*models[i], options.profiles_layers, on_wait));
    entrants[i] = std::move(entrant);
    return entrants[i]->WarmUp();
  }));
  Nanos slowest = kTurnTime;
  for (const auto& entrant : entrants) slowest = std::max(slowest, entrant->latency);
  // Cores differ, if only in who shares them.
  if (std::all_of(entrants.begin(), entrants.end(),
                  [](const auto& one) { return one->threads == 1; })) {
    const std::vector<int> allowed = AllowedProcessors();
    const int here = sched_getcpu();
    const auto next = std::upper_bound(allowed.begin(), allowed.end(), here);
    for (const auto& entrant : entrants)
      entrant->Pin(next == allowed.end() ? allowed.front() : *next);
  }
  const std::size_t blocks = 2 * std::max<std::size_t>(kRoundTime / slowest / 2, 1);
  for (std::size_t block = 0; block < blocks; ++block) {
    on_wait();
    OPLINE_TRY(
        for_each(round + block, [&](std::size_t i) { return entrants[i]->RunBlock(blocks); }));
  }
  std::vector<Contender> finished(count);
  OPLINE_TRY(for_each(0, [&](std::size_t i) -> Status {
    OPLINE_LET(one, entrants[i]->Finish(options.wants_outputs && round == 0, options.team_time));
    finished[i] = std::move(one);
    return {};
  }));
  for (std::size_t i = 0; i < count; ++i) AddRound(std::move(finished[i]), contenders[i]);
  return {};
}

bool IsEnough(const Change& change, std::size_t rounds, Nanos elapsed,
              const TrialOptions& options) {
  const std::optional<Interval>& interval = change.interval;
  if (!interval) return false;
  if (options.seeks_gain && rounds >= kFewestRoundsToLose && interval->low > Attempt::kLeastGain)
    return true;
  if (rounds < kFewestRounds) return false;
  // A large change need not be known so closely.
  const double width = std::log(interval->high / interval->low);
  const double size = std::abs(std::log(interval->high * interval->low)) / 2;
  const bool is_precise = width <= std::max(kPreciseWidth, size / 3);
  const bool is_decided = options.fail_on ? DecideGate(change, *options.fail_on) != Gate::kUndecided
                                          : Judge(interval, kSameWithin) != Verdict::kInconclusive;
  return is_decided && (is_precise || elapsed > kUsualTrial);
}

bool IsSettled(const std::vector<Contender>& contenders, const TrialOptions& options,
               Nanos elapsed) {
  const std::vector<Contender::Phase>& firsts = contenders.front().phases;
  const std::size_t rounds = firsts.front().latencies.size();
  if (options.longest_ms > 0 && rounds >= 2 &&
      elapsed > std::chrono::milliseconds(options.longest_ms))
    return true;
  if (options.rounds) return rounds >= *options.rounds;
  if (options.longest_ms == 0 &&
      (rounds >= kMostRounds || (rounds >= kFewestRounds && elapsed > kLongestTrial)))
    return true;
  const double risk = options.risk / static_cast<double>(firsts.size());
  return std::all_of(contenders.begin() + 1, contenders.end(), [&](const Contender& other) {
    for (std::size_t i = 0; i < std::min(firsts.size(), other.phases.size()); ++i) {
      const Change change = CompareRounds(firsts[i].latencies, other.phases[i].latencies, risk);
      if (!IsEnough(change, rounds, elapsed, options)) return false;
      if (!options.fail_on || DecideGate(change, *options.fail_on) != Gate::kPassed) continue;
      const Change surer =
          CompareRounds(firsts[i].latencies, other.phases[i].latencies, risk / kLooks);
      if (DecideGate(surer, *options.fail_on) != Gate::kPassed) return false;
    }
    return true;
  });
}

}  // namespace

Result<std::vector<Contender>> RunTrial(std::span<PreparedModel* const> models,
                                        const TrialOptions& options,
                                        const OnProgress& on_progress) {
  std::vector<Contender> contenders(models.size());
  const Nanos began = MonotonicNow();
  for (std::size_t round = 0; round == 0 || !IsSettled(contenders, options, MonotonicNow() - began);
       ++round) {
    const auto on_wait = [&] {
      on_progress({fmt::format("{}round {}", options.title, round + 1),
                   options.rounds ? std::optional(static_cast<double>(round) /
                                                  static_cast<double>(*options.rounds))
                                  : std::nullopt});
    };
    const Status done = RunRound(models, options, round, contenders, on_wait);
    if (!done && (done.error().fault != Fault::kInterrupted || round == 0)) return done.error();
    if (StopSignals::count() > 0) break;
  }
  return contenders;
}

Result<runner::Reply> ComputeOutputs(PreparedModel& model) {
  OPLINE_LET(entrant, Entrant::Start(model, false, [] {}));
  OPLINE_LET(outputs, entrant->Outputs());
  return runner::Reply{
      .threads = entrant->threads, .load_ns = entrant->load_ns, .outputs = std::move(outputs)};
}

}  // namespace opline
