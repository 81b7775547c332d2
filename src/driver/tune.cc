#include "driver/tune.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/strings.h"
#include "collector/output_file.h"
#include "collector/signals.h"
#include "driver/outputs.h"
#include "driver/quantize.h"
#include "driver/rivals.h"
#include "driver/trial.h"
#include "machine/measure.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

// Stricter than a diff's, as several remedies each get a chance.
constexpr double kRisk = 0.01;

Status CheckWeightsLieBeside(const ModelFile& model, const fs::path& output) {
  std::error_code ignored;
  OPLINE_LET(files, model.WeightFiles());
  const fs::path directory = fs::absolute(model.path).parent_path();
  for (const auto& [location, size] : files) {
    if (!fs::equivalent(fs::absolute(output).parent_path() / location, directory / location,
                        ignored))
      return Error{fmt::format("the improved model will need '{}' beside it", location),
                   "give -o a file in the model's own directory"};
  }
  return {};
}

Error NoRemediesFor(const RuntimeInfo& runtime, RuntimeList all) {
  std::vector<std::string_view> titles;
  for (const RuntimeInfo* other : all) {
    if (other->run != nullptr && other->run->remedies != nullptr) titles.push_back(other->title);
  }
  return {
      fmt::format("tune has remedies for {}, and none for {}", Join(titles, ", "), runtime.title),
      "try --sweep threads=1,2,4, or compare backends with 'opline diff'"};
}

Status WriteFile(OutputFile& file, std::string_view bytes) {
  if (const Status written = WriteAll(file.fd(), bytes); !written)
    return Error{"cannot write the changed model: " + written.error().what,
                 "make room there, and in TMPDIR"};
  OPLINE_TRY(file.Keep());
  return file.Finish();
}

std::string WhyRefused(const Result<runner::Reply>& computed, const Agreement& agreement) {
  if (!computed) return computed.error().what;
  return agreement.difference ? "outputs differ" : "outputs cannot be compared";
}

class Tuner {
 public:
  Tuner(const TuneOptions& options, PreparedModel baseline, TempDir scratch,
        const OnProgress& on_progress)
      : options_(options),
        on_progress_(on_progress),
        scratch_(std::move(scratch)),
        baseline_(baseline),
        best_(std::move(baseline)) {}

  Result<Tuning> Run(std::vector<PreparedModel> rivals, OutputFile& output) && {
    tuning_.model = fs::path(options_.setup.model).filename();
    on_progress_({"loading the model"});
    OPLINE_LET(computed, ComputeOutputs(baseline_));
    expected_ = std::move(computed.outputs);
    tuning_.threads = computed.threads;
    OPLINE_LET(again, ComputeOutputs(baseline_));
    const Agreement with_itself = CompareOutputs(expected_, again.outputs);
    if (!with_itself.holds) {
      tuning_.warnings.emplace_back(
          with_itself.difference
              ? "the model's outputs differ from run to run, so no remedy can be shown to keep them"
              : "the model has no output of numbers, so no remedy can be shown to keep them");
    }
    if (baseline_.runtime().run->remedies != nullptr) {
      for (const ModelEdit& edit : remedies().edits) OPLINE_TRY(TryEdit(edit));
      OPLINE_TRY(TrySettings());
      OPLINE_TRY(Confirm());
      OPLINE_TRY(TryInt8());
      OPLINE_TRY(TrySavedModel(Nanos(computed.load_ns)));
    }
    for (PreparedModel& rival : rivals) OPLINE_TRY(TryRival(rival));
    if (std::ranges::any_of(tuning_.attempts, &Attempt::is_open))
      tuning_.warnings.emplace_back(
          "inconclusive: give more --rounds or a longer --max-time, or use a quieter machine");
    if (!options_.output) return std::move(tuning_);
    if (best_.request.edited_path.empty()) {
      tuning_.warnings.push_back(
          fmt::format("'{}' was not written, as no change to the model gained{}", *options_.output,
                      std::ranges::any_of(tuning_.attempts, &Attempt::awaits_consent)
                          ? " but int8, which needs --int8"
                          : " in its runs"));
      return std::move(tuning_);
    }
    OPLINE_LET(edited, MapFile(best_.request.edited_path));
    OPLINE_TRY(WriteFile(output, edited.bytes()));
    tuning_.written = options_.output;
    return std::move(tuning_);
  }

 private:
  const Remedies& remedies() const { return *baseline_.runtime().run->remedies; }

  Status TryEdit(const ModelEdit& edit) {
    PreparedModel candidate = best_;
    std::string& path = candidate.request.edited_path;
    Attempt attempt{.id = std::string(edit.id), .edits_model = true};
    {
      OPLINE_LET(model, MapFile(path.empty() ? candidate.request.model_path : path));
      OPLINE_LET(edited, edit.apply(candidate.file, model.bytes(), candidate.request.inputs));
      if (!edited) return {};
      attempt.remedy = edited->advice;
      path = scratch_.path() / fmt::format("{}{}", edit.id, candidate.file.format->extension);
      OPLINE_LET(file, OutputFile::Create(path, OutputFile::Replaces::kAnyFile));
      OPLINE_TRY(WriteFile(file, edited->bytes));
    }
    return Try(std::move(attempt), std::move(candidate));
  }

  Status TrySettings() {
    const auto processors = static_cast<int>(AllowedProcessors().size());
    // --threads is the user's own choice, and a device does not use them.
    for (int threads = processors;
         threads > 0 && options_.setup.threads == 0 && tuning_.threads > 0; threads /= 2) {
      if (threads == tuning_.threads) continue;
      PreparedModel candidate = best_;
      candidate.request.threads = threads;
      OPLINE_TRY(Try({fmt::format("threads={}", threads),
                      fmt::format("Set {} to {}", remedies().threads_option, threads)},
                     std::move(candidate)));
      const Attempt& last = tuning_.attempts.back();
      if (threads < tuning_.threads && last.change.verdict == Verdict::kSlower) break;
    }
    for (const OptionChange& change : remedies().changes) {
      if (change.needs_team &&
          (best_.request.threads > 0 ? best_.request.threads : tuning_.threads) < 2)
        continue;
      PreparedModel candidate = best_;
      candidate.request.options = change.apply(candidate.request.options);
      OPLINE_TRY(Try({std::string(change.id), std::string(change.advice)}, std::move(candidate)));
    }
    return {};
  }

  Status TryInt8() {
    const Quantizer* quantizer = remedies().quantizer;
    if (quantizer == nullptr || !quantizer->applies(best_.file)) return {};
    Attempt attempt{.id = "int8",
                    .remedy = std::string(quantizer->advice),
                    .edits_model = true,
                    .is_lossy = true};
    on_progress_({"int8: quantizing"});
    PreparedModel candidate = best_;
    candidate.request.edited_path =
        scratch_.path() / fmt::format("int8{}", best_.file.format->extension);
    const Status made = Quantize(*quantizer, best_, candidate.request.edited_path);
    if (StopSignals::count() > 0) return Error{"interrupted", "", Fault::kInterrupted};
    if (made) {
      OPLINE_TRY(Try(std::move(attempt), std::move(candidate)));
      return tuning_.attempts.back().kept ? Confirm() : Status();
    }
    attempt.refusal = made.error().what;
    tuning_.attempts.push_back(std::move(attempt));
    return {};
  }

  Status TrySavedModel(Nanos load_time) {
    constexpr Nanos kLeastLoadTime = std::chrono::milliseconds(50);
    constexpr std::size_t kRounds = 6;
    const SavedModel* remedy = remedies().saved_model;
    if (remedy == nullptr || load_time < kLeastLoadTime) return {};
    Attempt& attempt = tuning_.loading.emplace(Attempt{"saved-model", std::string(remedy->advice)});
    on_progress_({attempt.id + ": saving"});
    PreparedModel usual = best_, saving = best_, saved = best_;
    // So that both are read in the same way.
    if (usual.request.edited_path.empty()) usual.request.edited_path = usual.request.model_path;
    saved.request.edited_path =
        scratch_.path() / fmt::format("saved{}", best_.file.format->extension);
    saved.request.options = remedy->to_load(best_.request.options);
    saving.request.options = remedy->to_save(best_.request.options, saved.request.edited_path);
    const Result<runner::Reply> expected = ComputeOutputs(saving);
    std::array<std::vector<Blocks>, 2> times;
    if (!expected) attempt.refusal = expected.error().what;
    for (std::size_t turn = 0;
         attempt.refusal.empty() && turn < 2 * options_.rounds.value_or(kRounds); ++turn) {
      on_progress_({attempt.id + ": loading"});
      const Result<runner::Reply> loaded = ComputeOutputs(turn % 2 == 0 ? usual : saved);
      if (StopSignals::count() > 0) return Error{"interrupted", "", Fault::kInterrupted};
      const Agreement agreement =
          loaded ? CompareOutputs(expected->outputs, loaded->outputs) : Agreement();
      attempt.output_difference = agreement.difference;
      if (!agreement.holds) attempt.refusal = WhyRefused(loaded, agreement);
      if (loaded) times.at(turn % 2).push_back({static_cast<double>(loaded->load_ns)});
    }
    if (!attempt.refusal.empty()) return {};
    attempt.change = CompareRounds(times[0], times[1], kRisk);
    attempt.change.verdict = Judge(attempt.change.interval, kSameWithin);
    attempt.kept = attempt.change.verdict == Verdict::kFaster;
    return {};
  }

  Status TryRival(PreparedModel& model) {
    const RuntimeInfo& runtime = model.runtime();
    Rival rival{
        {fmt::format("runtime={}", runtime.name), fmt::format("Run it on {}", runtime.title)}};
    Attempt& attempt = rival.attempt;
    OPLINE_TRY(Measure(attempt, model));
    const Verdict verdict = attempt.change.verdict;
    if (attempt.refusal.empty() && (verdict == Verdict::kFaster || verdict == Verdict::kSlower))
      rival.deciding = FindDecidingLayers(best_, model, attempt.kept, on_progress_);
    for (Rival& earlier : tuning_.rivals) {
      if (earlier.attempt.kept && attempt.kept)
        (earlier.attempt.change.ratio < attempt.change.ratio ? attempt : earlier.attempt).kept =
            false;
    }
    tuning_.rivals.push_back(std::move(rival));
    return {};
  }

  // Against the best so far, if its outputs are the original's.
  Status Measure(Attempt& attempt, PreparedModel& candidate) {
    on_progress_({attempt.id + ": checking the outputs"});
    const Result<runner::Reply> computed = ComputeOutputs(candidate);
    if (StopSignals::count() > 0) return Error{"interrupted", "", Fault::kInterrupted};
    const Agreement agreement =
        computed ? CompareOutputs(expected_, computed->outputs) : Agreement();
    attempt.output_difference = agreement.difference;
    if (attempt.is_lossy && computed)
      attempt.output_cosine =
          MeasureDifference(expected_, computed->outputs).value_or(OutputDifference()).cosine;
    if (agreement.holds || attempt.output_cosine) {
      OPLINE_LET(change, Time(best_, candidate, attempt.id, true));
      attempt.change = change;
      attempt.kept =
          change.verdict == Verdict::kFaster && (!attempt.is_lossy || options_.accepts_int8);
    } else {
      attempt.refusal = WhyRefused(computed, agreement);
    }
    return {};
  }

  Status Try(Attempt attempt, PreparedModel candidate) {
    OPLINE_TRY(Measure(attempt, candidate));
    if (attempt.kept) {
      // A later value of a setting replaces the earlier one.
      const auto kind = [](const Attempt& one) { return one.id.substr(0, one.id.find('=')); };
      for (Attempt& earlier : tuning_.attempts)
        earlier.kept = earlier.kept && kind(earlier) != kind(attempt);
      best_ = std::move(candidate);
    }
    tuning_.attempts.push_back(std::move(attempt));
    return {};
  }

  Result<Change> Time(PreparedModel& from, PreparedModel& to, const std::string& title,
                      bool seeks_gain) {
    OPLINE_LET(contenders, RunTrial(std::array{&from, &to},
                                    {.rounds = options_.rounds,
                                     .longest_ms = options_.longest_ms,
                                     .risk = kRisk,
                                     .profiles_layers = false,
                                     .seeks_gain = seeks_gain,
                                     .title = title + ": "},
                                    on_progress_));
    if (StopSignals::count() > 0) return Error{"interrupted", "", Fault::kInterrupted};
    Change change = CompareRounds(contenders[0].phases.front().latencies,
                                  contenders[1].phases.front().latencies, kRisk);
    change.verdict = Judge(change.interval, kSameWithin);
    return change;
  }

  Status Confirm() {
    std::vector<Attempt>& attempts = tuning_.attempts;
    if (std::none_of(attempts.begin(), attempts.end(), [](const Attempt& one) { return one.kept; }))
      return {};
    OPLINE_LET(overall, Time(baseline_, best_, "confirming", false));
    if (overall.verdict == Verdict::kFaster) {
      tuning_.overall = overall;
      return {};
    }
    for (Attempt& attempt : attempts) attempt.kept = false;
    best_ = baseline_;
    tuning_.overall.reset();
    tuning_.warnings.emplace_back("what seemed a gain did not show when it was measured again");
    return {};
  }

  const TuneOptions& options_;
  const OnProgress& on_progress_;
  TempDir scratch_;
  PreparedModel baseline_;
  PreparedModel best_;
  std::vector<runner::Input> expected_;
  Tuning tuning_;
};

}  // namespace

Result<Tuning> Tune(const TuneOptions& options, const DriverContext& context,
                    const OnProgress& on_progress) {
  OPLINE_LET(baseline, PreparedModel::From(options.setup, context));
  std::vector<PreparedModel> rivals;
  if (options.setup.runtime.empty() && options.setup.backend.empty())
    rivals = PrepareRivals(options.setup, baseline);
  if (baseline.runtime().run->remedies == nullptr && rivals.empty())
    return NoRemediesFor(baseline.runtime(), context.runtimes);
  OPLINE_LET(output, OutputFile::Create(options.output, OutputFile::Replaces::kAnyFile,
                                        options.setup.InputFiles(context.formats)));
  if (options.output) OPLINE_TRY(CheckWeightsLieBeside(baseline.file, *options.output));
  const StopSignals signals;
  OPLINE_LET(scratch, TempDir::Create());
  return Tuner(options, std::move(baseline), std::move(scratch), on_progress)
      .Run(std::move(rivals), output);
}

}  // namespace opline
