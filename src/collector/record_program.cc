#include "collector/record_program.h"

#include "collector/collector.h"
#include "collector/signals.h"

namespace opline {

Result<RecordedProgram> RecordProgram(const std::vector<std::string>& command,
                                      const recorder::Settings& settings, RecordingFile& file,
                                      int* exec_errno) {
  const StopSignals signals;
  OPLINE_LET(collector, Collector::Start(file.fd(), command, settings));
  OPLINE_TRY(collector->CheckWritten());
  OPLINE_LET(child, Child::Start({command, collector->environment()}, exec_errno));
  StopSignals::ForwardTo(child.pid());

  RecordedProgram result;
  recorder::Drain& drain = collector->drain();
  const auto keep_once_useful = [&] {
    if (drain.has_events() && drain.status() && result.written) result.written = file.Keep();
  };
  while (!child.Poll()) {
    collector->Serve();
    // The last seconds are written only at the end.
    if (!settings.window()) keep_once_useful();
  }
  StopSignals::ForwardTo(0);
  result.exit = child.Wait();
  if (result.exit.signal)
    drain.Describe({.warnings = {{0, "the program " + result.exit.Text(), true}}});
  collector->Finish();
  keep_once_useful();
  result.has_events = drain.has_events();
  if (result.written) result.written = collector->CheckWritten();
  return result;
}

}  // namespace opline
