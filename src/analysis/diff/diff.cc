#include "analysis/diff/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/strings.h"

namespace opline {
namespace {

constexpr double kRisk = 0.05;
constexpr double kMargin = 0.05, kMarginInWall = 0.02, kWidestMargin = 0.25;

// How far one process differs from the next, which a single recording cannot show, as standard
// deviations of the logarithm. They are set so that recordings of one model rarely seem to differ.
class Unseen {
 public:
  explicit Unseen(const Diff& diff)
      : diff_(diff),
        has_threads_(!IsOneOf(diff.sample(0).Property("threads"), {"", "1"}) ||
                     !IsOneOf(diff.sample(1).Property("threads"), {"", "1"})) {}

  // With several threads, it matters which cores they happen to get.
  double InWall() const { return diff_.machine.scatter ? 0.01 : (has_threads_ ? 0.08 : 0.02); }

  double In(const RowGroup& group) const {
    const MachineSpeed& machine = diff_.machine;
    const double steady =
        std::max(machine.scatter ? 2 * *machine.scatter : 0.06, has_threads_ ? 0.08 : 0.04);
    const bool is_fickle =
        IsFickle(diff_.sample(0), group.rows[0]) || IsFickle(diff_.sample(1), group.rows[1]);
    return is_fickle ? std::max(steady, machine.fickle_scatter.value_or(0.15)) : steady;
  }

 private:
  const Diff& diff_;
  bool has_threads_;
};

bool AreTheSameRuns(const CountedRuns& a, const CountedRuns& b) {
  const SpillList<RunId>&ours = a.selection().runs, &theirs = b.selection().runs;
  if (ours.empty()) return a.Latencies() == b.Latencies();
  if (ours.size() != theirs.size()) return false;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const Run &one = a.profile().runs[ours[i]], &other = b.profile().runs[theirs[i]];
    if (one.begin != other.begin || one.duration != other.duration) return false;
  }
  return true;
}

class Comparer {
 public:
  Comparer(Diff& diff, const DiffOptions& options) : diff_(diff), options_(options) {}

  void Compare() {
    Alignment alignment = Align(diff_.sample(0), diff_.sample(1));
    if (!diff_.interleaved && !options_.steady_machine)
      diff_.machine = EstimateMachineSpeed(diff_.sample(0), diff_.sample(1), alignment);
    for (const int side : {0, 1}) {
      if (diff_.machine.is_confirmed)
        yardstick_[side] = diff_.sample(side).TimesOf(diff_.machine.steady_rows[side]);
    }
    const Unseen unseen(diff_);
    diff_.wall = Measure([](int, const CountedRuns& sample) { return sample.Latencies(); },
                         unseen.InWall(), kRisk);
    diff_.wall.verdict =
        Judge(diff_.wall.interval, std::min(kMargin, options_.fail_on.value_or(kMargin)));
    diff_.layers_only_in = std::move(alignment.layers_only_in);
    // Bonferroni's correction: the risk is that of any row's interval missing.
    const double risk =
        kRisk / static_cast<double>(std::max<std::size_t>(alignment.groups.size(), 1));
    for (const RowGroup& group : alignment.groups) AddRow(group, unseen.In(group), risk);
    std::stable_sort(diff_.rows.begin(), diff_.rows.end(), [](const DiffRow& a, const DiffRow& b) {
      return std::abs(a.growth_ns()) > std::abs(b.growth_ns());
    });
  }

 private:
  using Series = std::function<std::vector<double>(int side, const CountedRuns& sample)>;

  Change Measure(const Series& series, double unseen, double risk) const {
    std::array<std::vector<Blocks>, 2> blocks;
    if (diff_.interleaved) {
      for (const int side : {0, 1}) {
        for (const CountedRuns& sample : *diff_.sides[side])
          blocks[side].push_back(sample.InBlocks(series(side, sample)));
      }
      return CompareRounds(blocks[0], blocks[1], risk);
    }
    std::array<double, 2> medians{};
    for (const int side : {0, 1}) {
      std::vector<double> times = series(side, diff_.sample(side));
      medians[side] = Summarize(times).value_or(Stats()).median;
      for (std::size_t run = 0; run < yardstick_[side].size(); ++run)
        times[run] /= std::max(yardstick_[side][run], 1.0);
      blocks[side] = {diff_.sample(side).InBlocks(times)};
    }
    Change change = CompareProcesses(blocks[0][0], blocks[1][0], unseen, risk);
    change.a_ns = medians[0];
    change.b_ns = medians[1];
    if (are_the_same_runs_ && blocks[0] == blocks[1])
      return {medians[0], medians[1], 1, Interval{1, 1}};
    if (diff_.machine.is_confirmed || !change.interval || medians[0] <= 0) return change;
    // The interval covers each reading of the machine, and that it did not change at all.
    change.ratio = medians[1] / medians[0];
    const Interval plain = *change.interval;
    Interval wide = {std::min(plain.low, *change.ratio), std::max(plain.high, *change.ratio)};
    for (const std::optional<double> factor :
         {diff_.machine.by_layers, diff_.machine.by_probe, diff_.machine.by_total}) {
      if (factor)
        wide = {std::min(wide.low, plain.low / *factor), std::max(wide.high, plain.high / *factor)};
    }
    change.interval = wide;
    return change;
  }

  void AddRow(const RowGroup& group, double unseen, double risk) {
    const std::array ids = {group.Ids(0), group.Ids(1)};
    Change change =
        Measure([&](int side, const CountedRuns& sample) { return sample.TimesOf(ids[side]); },
                unseen, risk);
    // A small row may be less sure, as long as that cannot matter to the whole.
    const double of_whole =
        kMarginInWall * diff_.wall.a_ns.value_or(0) / std::max(change.a_ns.value_or(0), 1.0);
    change.verdict = Judge(change.interval, std::clamp(of_whole, kMargin, kWidestMargin));
    if (ids[0].empty()) change = {.b_ns = change.b_ns, .verdict = Verdict::kAdded};
    if (ids[1].empty()) change = {.a_ns = change.a_ns, .verdict = Verdict::kRemoved};
    diff_.rows.push_back({group, change});
  }

  Diff& diff_;
  const DiffOptions& options_;
  bool are_the_same_runs_ = AreTheSameRuns(diff_.sample(0), diff_.sample(1));
  std::array<std::vector<double>, 2> yardstick_;  // In each run.
};

std::optional<double> AlignedShare(const Diff& diff, int side) {
  double shared = 0, all = 0;
  for (const DiffRow& row : diff.rows) {
    for (const Row* part : row.group.rows[side]) {
      all += static_cast<double>(part->total().count());
      if (row.group.is_shared) shared += static_cast<double>(part->total().count());
    }
  }
  return all > 0 ? std::optional(shared / all) : std::nullopt;
}

void AddWarnings(const DiffOptions& options, Diff& diff) {
  for (const int side : {0, 1}) {
    const CountedRuns& sample = diff.sample(side);
    for (const auto* list : {&sample.profile().warnings, &sample.model().warnings}) {
      for (const std::string& warning : *list)
        diff.warnings.push_back(fmt::format("{}: {}", "AB"[side], warning));
    }
    if (sample.is_one_of_several())
      diff.warnings.push_back(fmt::format("{}: {}", "AB"[side], OnlyOneModelText(sample.model())));
    if (sample.has_only_totals())
      diff.warnings.push_back(
          fmt::format("{}: no runs are marked, so its times are totals", "AB"[side]));
    if (sample.stride() > 1)
      diff.warnings.push_back(
          fmt::format("{}: it is long, so one run in {} is compared", "AB"[side], sample.stride()));
    const auto& rows = sample.rows();
    if (std::any_of(rows.begin(), rows.end(), [](const Row& row) { return row.launch_only; }))
      diff.warnings.push_back(fmt::format("{}: some rows' times are launch only", "AB"[side]));
  }
  if (const std::vector<std::string>& phases = diff.sample(1).other_phases(); !phases.empty()) {
    diff.warnings.push_back(fmt::format("only one phase is compared{}; give --phase for {}",
                                        options.fail_on ? " and gated" : "", Join(phases, " or ")));
  }
  if (std::min(diff.aligned[0].value_or(1), diff.aligned[1].value_or(1)) < 0.5) {
    diff.warnings.emplace_back(
        "most of the time does not line up; if the models are related, give profiles without a "
        "graph --model and --b-model");
  }
  if (!diff.interleaved && !options.steady_machine && !diff.machine.by_layers &&
      !diff.machine.by_probe && diff.wall.interval &&
      !AreTheSameRuns(diff.sample(0), diff.sample(1))) {
    diff.warnings.emplace_back(
        "nothing in these profiles shows whether the machine was equally fast for both, and the "
        "intervals assume so");
  }
  const std::optional<Interval>& interval = diff.wall.interval;
  const bool is_open =
      options.fail_on && !diff.failed && (!interval || interval->high > 1 + *options.fail_on);
  if (!is_open && diff.wall.verdict != Verdict::kInconclusive) return;
  diff.warnings.push_back(fmt::format(
      "inconclusive{}: {}", is_open ? " for the gate, which passes" : "",
      diff.interleaved ? "give more --rounds or fewer --threads, or use a quieter machine"
      : interval && options.steady_machine ? "compare the model files, which are then run in turn"
      : interval ? "compare the model files, which are then run in turn; or give --steady-machine "
                   "if you know that the machine was equally fast for both"
                 : "each profile needs the times of at least two runs"));
}

}  // namespace

double DiffRow::growth_ns() const {
  if (change.a_ns && change.ratio) return *change.a_ns * (*change.ratio - 1);
  return change.b_ns.value_or(0) - change.a_ns.value_or(0);
}

Status CheckComparable(const CountedRuns& a, const CountedRuns& b) {
  if (a.has_only_totals() == b.has_only_totals()) return {};
  return Error{
      fmt::format("{} marks no runs, so its times are totals, and the other's are of one run",
                  a.has_only_totals() ? "A" : "B"),
      "record both in the same way"};
}

Diff Compare(const Side& a, const Side& b, bool interleaved, const DiffOptions& options) {
  Diff diff{.sides = {&a, &b}, .interleaved = interleaved, .fail_on = options.fail_on};
  Comparer(diff, options).Compare();
  diff.failed =
      options.fail_on && diff.wall.interval && diff.wall.interval->low > 1 + *options.fail_on;
  diff.aligned = {AlignedShare(diff, 0), AlignedShare(diff, 1)};
  for (const char* key : {"runtime", "runtime_version", "runtime_library", "backend", "threads",
                          "inputs", "timer", "cpu", "cores", "host", "system"}) {
    const std::array values = {a.front().Property(key), b.front().Property(key)};
    if (values[0] != values[1]) diff.setup.push_back({key, values});
  }
  AddWarnings(options, diff);
  return diff;
}

}  // namespace opline
