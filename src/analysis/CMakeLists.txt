opline_library(analysis
  SOURCES accounting.cc anonymize.cc cost/row_costs.cc cost/row_work.cc cost/shape_groups.cc
          cost/varying_work.cc counters.cc device_use.cc dimensions.cc diff/align.cc diff/change.cc diff/pooling.cc
          diff/counted_runs.cc diff/diff.cc diff/gate.cc diff/machine_speed.cc diff/match_layers.cc
          diff/parts.cc diff/teams.cc diff/replacements.cc diff/shared_modules.cc diff/sweep.cc diff/warnings.cc diff/waterfall.cc
          distribution.cc findings/device_rules.cc findings/findings.cc findings/graph_rules.cc findings/timing_rules.cc
          findings/language_rules.cc growth.cc pattern_rows.cc pipeline.cc row_outputs.cc
          findings/code_rules.cc inside/code.cc inside/explanation.cc inside/planned_footprint.cc
          inside/run_memory.cc inside/start_up.cc
          first_runs.cc inputs.cc kernel_totals.cc latencies.cc leaves.cc memory.cc model_hash.cc
          outline.cc overhead.cc pass.cc preemption/contention.cc preemption/estimator.cc
          preemption/spikes.cc preemption/typical.cc report.cc report_warnings.cc row_keys.cc
          row_order.cc row_parts.cc
          rows.cc run_totals.cc scopes.cc selection.cc series.cc slow_runs/slow_runs.cc
          slow_runs/suspects.cc statistics.cc step_rows.cc
          threads.cc timeline.cc tokens.cc
  USES opline_profile opline_text ${RE2_LIBRARY} ${XXHASH_LIBRARY})
