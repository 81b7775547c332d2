#include "analysis/diff/diff.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "analysis/diff/pooling.h"
#include "analysis/diff/teams.h"
#include "analysis/diff/warnings.h"
#include "base/strings.h"

namespace opline {
namespace {

constexpr double kMarginInWall = 0.02, kWidestMargin = 0.25;

// How far one process differs from the next, which a single recording cannot show, as standard
// deviations of the logarithm. They are set so that recordings of one model rarely seem to differ.
class Unseen {
 public:
  Unseen(const CountedRuns& a, const CountedRuns& b, const MachineSpeed& machine)
      : a_(a),
        b_(b),
        machine_(machine),
        has_threads_(!IsOneOf(a.Property("threads"), {"", "1"}) ||
                     !IsOneOf(b.Property("threads"), {"", "1"})) {}

  // With several threads, it matters which cores they happen to get.
  double InWall() const { return machine_.scatter ? 0.01 : (has_threads_ ? 0.08 : 0.02); }

  double In(const RowGroup& group) const {
    const double steady =
        std::max(machine_.scatter ? 2 * *machine_.scatter : 0.06, has_threads_ ? 0.08 : 0.04);
    const bool is_fickle = IsFickle(a_, group.rows[0]) || IsFickle(b_, group.rows[1]);
    return is_fickle ? std::max(steady, machine_.fickle_scatter.value_or(0.15)) : steady;
  }

 private:
  const CountedRuns& a_;
  const CountedRuns& b_;
  const MachineSpeed& machine_;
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

// Steps that are so rare that few rounds have them are lost when the rounds are trimmed.
void AllowForRareSteps(const Part& part, Change& wall) {
  const auto has_any = [](const Side& side) {
    return std::ranges::any_of(side, &CountedRuns::has_rare_steps);
  };
  if (!wall.interval || std::ranges::none_of(part, has_any)) return;
  std::array<double, 2> sums{};
  for (const int side : {0, 1}) {
    for (const CountedRuns& process : part[side])
      sums[side] += Middle(process.InBlocks(process.Latencies()));
  }
  if (const double ratio = sums[1] / sums[0]; std::isnormal(ratio))
    wall.interval = wall.interval->Including(ratio);
}

// A rare step has no row in a process that never ran it.
const CountedRuns& WithMostRows(const Side& side) {
  return *std::ranges::max_element(side, {}, [](auto& process) { return process.rows().size(); });
}

// Compares one part.
class Comparer {
 public:
  // `of_another` is what another part of the same two profiles has shown of the machine.
  Comparer(const Part& part, bool interleaved, const DiffOptions& options,
           const MachineSpeed& of_another = {})
      : alignment(Align(WithMostRows(part[0]), WithMostRows(part[1]))),
        part_(part),
        interleaved_(interleaved),
        options_(options) {
    if (interleaved && HasBusyTeam(part)) fastest_.emplace(part);
    if (interleaved || options.steady_machine) return;
    machine = EstimateMachineSpeed(sample(0), sample(1), alignment);
    if (!machine.by_layers) machine.by_layers = of_another.by_layers;
    for (const int side : {0, 1}) {
      if (machine.is_confirmed) yardstick_[side] = sample(side).TimesOf(machine.steady_rows[side]);
    }
  }

  PartChange CompareWall(double risk) const {
    Change wall = Measure([](int, const CountedRuns& one) { return one.Latencies(); },
                          unseen_.InWall(), risk, true);
    const bool needs_quiet = fastest_ && fastest_->WidenLatency(wall);
    if (interleaved_) AllowForRareSteps(part_, wall);
    wall.verdict =
        Judge(wall.interval, std::min(kSameWithin, options_.fail_on.value_or(kSameWithin)));
    return {&part_, wall,
            options_.fail_on ? std::optional(DecideGate(wall, *options_.fail_on)) : std::nullopt,
            needs_quiet};
  }

  void Pool(Grouping by) {
    alignment.groups =
        PoolGroups(alignment.groups, {&WithMostRows(part_[0]), &WithMostRows(part_[1])}, by);
    if (!IsOfAuthor(by)) alignment.layers_only_in = {};
  }

  std::vector<DiffRow> CompareRows(const Change& wall) const {
    // Bonferroni's correction: the risk is that of any row's interval missing.
    const double risk =
        kDiffRisk / static_cast<double>(std::max<std::size_t>(alignment.groups.size(), 1));
    std::vector<DiffRow> rows;
    rows.reserve(alignment.groups.size());
    for (const RowGroup& group : alignment.groups)
      rows.push_back({group, CompareRow(group, wall, risk)});
    std::stable_sort(rows.begin(), rows.end(), [](const DiffRow& a, const DiffRow& b) {
      return std::abs(a.growth_ns()) > std::abs(b.growth_ns());
    });
    return rows;
  }

  Alignment alignment;
  MachineSpeed machine;

 private:
  using Series = std::function<std::vector<double>(int side, const CountedRuns& sample)>;

  const CountedRuns& sample(int side) const { return part_[side].front(); }

  Change Measure(const Series& series, double unseen, double risk, bool is_wall) const {
    if (!interleaved_) return MeasureProfiles(series, unseen, risk, is_wall);
    std::array<std::vector<Blocks>, 2> blocks;
    for (const int side : {0, 1}) {
      for (const CountedRuns& one : part_[side])
        blocks[side].push_back(one.InBlocks(series(side, one)));
    }
    return CompareRounds(blocks[0], blocks[1], risk);
  }

  Change MeasureProfiles(const Series& series, double unseen, double risk, bool is_wall) const {
    std::array<double, 2> middles{};
    std::array<ProcessTimes, 2> processes;
    for (const int side : {0, 1}) {
      std::vector<double> times = series(side, sample(side));
      middles[side] = Middle(sample(side).InBlocks(times));
      for (std::size_t run = 0; run < yardstick_[side].size(); ++run)
        times[run] /= std::max(yardstick_[side][run], 1.0);
      processes[side] = {sample(side).InBlocks(times),
                         sample(side).selection().run_count().value_or(1)};
    }
    if (are_the_same_runs_ && processes[0].blocks == processes[1].blocks)
      return {middles[0], middles[1], 1, Interval{1, 1}};
    Change change = CompareProcesses(processes[0], processes[1], unseen, risk);
    change.a_ns = middles[0];
    change.b_ns = middles[1];
    if (!change.interval || middles[0] <= 0) return change;
    if (!machine.is_confirmed) {
      change.ratio = middles[1] / middles[0];
      change.interval = change.interval->Including(*change.ratio);
    }
    change.interval =
        machine.Widen(*change.interval, {sample(0).Doubt(), sample(1).Doubt()}, is_wall);
    return change;
  }

  Change CompareRow(const RowGroup& group, const Change& wall, double risk) const {
    const std::array ids = {group.Ids(0), group.Ids(1)};
    Change change =
        Measure([&](int side, const CountedRuns& one) { return one.TimesOf(ids[side]); },
                unseen_.In(group), risk, false);
    if (ids[0].empty()) return {.b_ns = change.b_ns, .verdict = Verdict::kAdded};
    if (ids[1].empty()) return {.a_ns = change.a_ns, .verdict = Verdict::kRemoved};
    if (fastest_) fastest_->WidenRows(ids, change);
    // A small row may be less sure, as long as that cannot matter to the whole.
    const double of_whole =
        kMarginInWall * wall.a_ns.value_or(0) / std::max(change.a_ns.value_or(0), 1.0);
    change.verdict = Judge(change.interval, std::clamp(of_whole, kSameWithin, kWidestMargin));
    return change;
  }

  const Part& part_;
  bool interleaved_;
  const DiffOptions& options_;
  Unseen unseen_{sample(0), sample(1), machine};
  bool are_the_same_runs_ = AreTheSameRuns(sample(0), sample(1));
  std::optional<FastestRows> fastest_;
  std::array<std::vector<double>, 2> yardstick_;  // In each run.
};

std::optional<double> AlignedShare(const Diff& diff, int side) {
  double shared = 0, all = 0;
  for (const DiffRow& row : diff.rows) {
    for (const Row* part : row.group.rows[side]) {
      // What computes nothing, such as a module's own code, need have no counterpart.
      if (part->operator_kind == OperatorKind::kNoOp && !row.group.is_shared) continue;
      all += part->typical_ns.value_or(0);
      if (row.group.is_shared) shared += part->typical_ns.value_or(0);
    }
  }
  return all > 0 ? std::optional(shared / all) : std::nullopt;
}

Gate GateOfAll(const Compared& compared, const Diff& diff) {
  const bool are_all_paired = compared.unpaired[0].empty() && compared.unpaired[1].empty();
  Gate worst = are_all_paired ? Gate::kPassed : Gate::kUndecided;
  for (const PartChange& part : diff.parts) worst = std::max(worst, part.gate.value_or(worst));
  return worst;
}

}  // namespace

double DiffRow::growth_ns() const {
  if (change.a_ns && change.ratio) return *change.a_ns * (*change.ratio - 1);
  return change.b_ns.value_or(0) - change.a_ns.value_or(0);
}

std::string Diff::TitleOf(const DiffRow& row) const {
  return row.is_pooled() ? row.name()
                         : opline::TitleOf(row.first(), sample(row.side()).model().graph);
}

std::optional<double> Diff::WaitingShare(int which) const {
  double sum = 0;
  for (const CountedRuns& one : side(which)) {
    if (!one.contention().preempted) return std::nullopt;
    sum += one.contention().waiting_share();
  }
  return sum / static_cast<double>(side(which).size());
}

Diff Compare(const Compared& compared, const DiffOptions& options) {
  Diff diff{.by = options.by,
            .interleaved = compared.interleaved,
            .fail_on = options.fail_on,
            .outputs = compared.outputs};
  const double risk = kDiffRisk / static_cast<double>(compared.parts.size());
  Comparer shown(compared.parts.front(), compared.interleaved, options);
  diff.parts = {shown.CompareWall(risk)};
  for (const Part& part : std::span(compared.parts).subspan(1))
    diff.parts.push_back(
        Comparer(part, compared.interleaved, options, shown.machine).CompareWall(risk));
  if (options.fail_on) diff.gate = GateOfAll(compared, diff);
  if (options.by != Grouping::kLayer) shown.Pool(options.by);
  diff.rows = shown.CompareRows(diff.wall());
  diff.machine = std::move(shown.machine);
  diff.layers_only_in = std::move(shown.alignment.layers_only_in);
  diff.resized = std::move(shown.alignment.resized);
  diff.aligned = {AlignedShare(diff, 0), AlignedShare(diff, 1)};
  for (const char* key :
       {"runtime", "runtime_version", "runtime_library", "backend", "precision", "threads", "phase",
        "signature", "inputs", "timer", "cpu", "cores", "host", "system"}) {
    const std::array values = {diff.sample(0).Property(key), diff.sample(1).Property(key)};
    if (values[0] != values[1]) diff.setup.push_back({key, values});
  }
  diff.warnings = WarningsOf(compared, options, diff);
  return diff;
}

}  // namespace opline
