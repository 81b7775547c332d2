// Built as if against a header from another version.
#define OPLINE_INTERNAL_LAYOUT 99
#include <opline/opline.h>

// Returns whether the library ever let this file write to the ring itself.
bool RunWithAnotherLayout(opline_id model, opline_id step) {
  bool accepted = false;
  opline_run_begin(model, 0, 0);
  for (int i = 0; i < 10; ++i) {
    opline_step_begin(step);
    opline_step_end(step);
    accepted = accepted || OPLINE_INTERNAL_WRITER != nullptr;
  }
  opline_run_end(model);
  return accepted;
}
