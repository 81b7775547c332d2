#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/view.h"
#include "collector/listen.h"
#include "collector/record_program.h"
#include "collector/run_model.h"
#include "importers/load.h"

// Each verb returns the exit status.
namespace opline::cli {

struct RunArguments {
  RunOptions run;
  std::optional<std::string> output;
  View view;
};
int Run(const RunArguments& arguments);

struct RecordArguments {
  RecordOptions record;
  std::string hooks = "all";
  ModelFiles model_files;
  std::optional<std::string> output;
  View view;
};
int Record(const RecordArguments& arguments);

struct ReportArguments {
  std::string file;
  ModelFiles model_files;
  View view;
};
Result<Profile> Load(const ReportArguments& arguments);
int ReportFile(const ReportArguments& arguments);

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

int Doctor(const std::string& runtime_library);

}  // namespace opline::cli
