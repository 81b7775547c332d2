#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/diff.h"
#include "app/load.h"
#include "app/runtimes.h"
#include "cli/view.h"
#include "collector/listen.h"
#include "collector/record_program.h"
#include "driver/run_model.h"
#include "driver/tune.h"
#include "live/http/address.h"
#include "live/slow_run_snapshots.h"

// Each verb returns the exit status.
namespace opline::cli {

inline constexpr int kMostThreads = 4096;

struct RunArguments {
  RunOptions run;
  std::optional<std::string> output;
  View view;
};
int Run(const RunArguments& arguments);

// Without `output`, it is called after `subject` and our process id, and replaces nothing.
Result<OutputFile> CreateRecording(const std::optional<std::string>& output,
                                   const std::string& subject,
                                   const std::vector<std::string>& inputs);

struct RecordArguments {
  RecordOptions record;
  std::string hooks = "all";
  bool serves_protocol = false;
  std::optional<live::Address> metrics;
  live::SnapshotOptions snapshots;
  ModelFiles model_files;
  std::optional<std::string> output;
  View view;
};
int Record(const RecordArguments& arguments);

struct SnapshotArguments {
  std::string file;
  std::optional<std::string> output;
};
int Snapshot(const SnapshotArguments& arguments);

struct TopArguments {
  std::string file;
  ModelFiles model_files;
  View view;
  std::uint32_t interval_ms = 1000;
  std::uint32_t window_ms = 10'000;
};
int Top(const TopArguments& arguments);

struct ReportArguments {
  std::string file;
  ModelFiles model_files;
  View view;
  bool anonymize = false;
  bool keeps_command = false;
};
Result<Profile> Load(const ReportArguments& arguments);
int ReportFile(const ReportArguments& arguments);

struct ExplainArguments {
  ReportArguments source;
  std::optional<std::string> layer;
};
int Explain(const ExplainArguments& arguments);

inline constexpr const char* kRecordingFormat = "opline";

struct ExportArguments {
  ReportArguments source;
  std::string format;
  std::optional<std::string> output;
};
int Export(const ExportArguments& arguments);

struct ListenArguments {
  ListenOptions listen;
  std::optional<std::string> output;
  View view;
};
int Listen(const ListenArguments& arguments);

struct DiffArguments {
  std::array<std::string, 2> files;
  DiffOptions diff;
  View view;
  bool anonymize = false;
  bool is_for_python = false;
  // For two models.
  ModelSetup setup;
  std::string b_runtime;  // Empty for the same.
  std::optional<int> b_threads;
  std::optional<std::string> b_backend;
  std::optional<std::string> b_signature;
  std::optional<std::string> b_runtime_library;
  std::optional<std::size_t> rounds;
  std::uint32_t longest_ms = 0;
  // For two profiles.
  std::string model;
  std::optional<std::string> b_model;
  std::string layer_info;
  std::optional<std::string> b_layer_info;
  std::optional<std::size_t> b_process;
  // Those that were given.
  std::vector<std::string> flags_for_models;
  std::vector<std::string> flags_for_profiles;
};
int CompareFiles(const DiffArguments& arguments);

struct TuneArguments {
  TuneOptions tune;
  std::optional<std::string> sweep;
  Grouping by = Grouping::kLayer;
  View view;
};
int Tune(const TuneArguments& arguments);

struct CalibrateArguments {
  std::optional<int> threads;
  View view;
};
int Calibrate(const CalibrateArguments& arguments);

int Doctor(const std::string& runtime_library);

}  // namespace opline::cli
