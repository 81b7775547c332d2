#pragma once

#include <opline/opline.h>

// Every function of the C API: its result, its name less "opline_", parameters and arguments.
// Copies of the library call each other through a table in this order, so only add at the end.
// clang-format off
#define OPLINE_CALLS(X)                                                                            \
  X(opline_internal_writer*, internal_push, (uint32_t a, uint32_t b, uint32_t c), (a, b, c))       \
  X(const char*, start, (const opline_options* a), (a))                                            \
  X(const char*, stop, (), ())                                                                     \
  X(void, set_enabled, (int a), (a))                                                               \
  X(int, is_recording, (), ())                                                                     \
  X(void, flush, (), ())                                                                           \
  X(void, reset, (), ())                                                                           \
  X(opline_id, name, (const char* a), (a))                                                         \
  X(opline_id, new_id, (), ())                                                                     \
  X(opline_id, add_model, (const char* a, const char* b, const char* c), (a, b, c))                \
  X(opline_id, add_layer, (opline_id a, const opline_layer_info* b), (a, b))                       \
  X(void, add_edge, (opline_id a, opline_id b), (a, b))                                            \
  X(opline_id, add_step, (opline_id a, const opline_step_info* b), (a, b))                         \
  X(void, update_step, (opline_id a, opline_id b, const opline_step_info* c), (a, b, c))           \
  X(void, plan_begin, (const opline_id* a, size_t b), (a, b))                                      \
  X(void, plan_end, (), ())                                                                        \
  X(void, attach_graph, (opline_id a, uint32_t b, const char* c, const void* d, size_t e),         \
    (a, b, c, d, e))                                                                               \
  X(void, set_property, (opline_id a, const char* b, const char* c), (a, b, c))                    \
  X(void, warn, (opline_id a, const char* b), (a, b))                                              \
  X(void, run_begin, (opline_id a, opline_id b, uint32_t c), (a, b, c))                            \
  X(void, run_end, (opline_id a), (a))                                                             \
  X(void, span_begin, (opline_id a, uint64_t b), (a, b))                                           \
  X(void, span_end, (uint64_t a), (a))                                                             \
  X(opline_token, current, (), ())                                                                 \
  X(void, kernel_begin, (opline_token a, opline_id b), (a, b))                                     \
  X(void, kernel_end, (opline_id a), (a))                                                          \
  X(void, report_kernel, (opline_token a, opline_id b, opline_id c, int64_t d, int64_t e),         \
    (a, b, c, d, e))                                                                               \
  X(void, sync_device, (opline_id a, int64_t b), (a, b))                                           \
  X(void, allocated, (const void* a, uint64_t b, opline_id c), (a, b, c))                          \
  X(void, released, (const void* a), (a))                                                          \
  X(void, annotate, (opline_id a), (a))                                                            \
  X(void, report_run,                                                                              \
    (opline_id a, opline_id b, uint32_t c, int64_t d, int64_t e, const opline_timed_step* f,       \
     size_t g), (a, b, c, d, e, f, g))                                                             \
  X(opline_id, subscribe,                                                                          \
    (uint32_t a, const opline_id* b, size_t c, opline_listener d, void* e), (a, b, c, d, e))       \
  X(void, unsubscribe, (opline_id a), (a))                                                         \
  X(opline_stats*, stats_create, (uint32_t a, uint32_t b), (a, b))                                 \
  X(void, stats_destroy, (opline_stats* a), (a))                                                   \
  X(void, stats_reset, (opline_stats* a), (a))                                                     \
  X(int, stats_query, (opline_stats* a, opline_id b, opline_summary* c), (a, b, c))                \
  X(const char*, stats_report, (opline_stats* a), (a))                                             \
  X(void, add_instrument, (const opline_instrument* a), (a))                                       \
  X(int, register_backend, (const char* a, opline_backend_offer b, void* c), (a, b, c))            \
  X(void, run_fail, (opline_id a), (a))                                                            \
  X(opline_id, add_inputs, (const opline_tensor* a, size_t b), (a, b))                             \
  X(void, run_inputs, (opline_id a), (a))                                                          \
  X(void, wait_begin, (opline_id a), (a))                                                          \
  X(void, wait_end, (opline_id a), (a))                                                            \
  X(opline_token, expect_launch, (), ())                                                           \
  X(void, report_launch, (const opline_launch* a), (a))                                            \
  X(void, report_job,                                                                              \
    (opline_id a, opline_id b, int64_t c, uint32_t d, const opline_worker* e, size_t f),           \
    (a, b, c, d, e, f))                                                                            \
  X(void, remove_model, (opline_id a), (a))                                                        \
  X(opline_token, run_open, (opline_id a, opline_id b, uint32_t c), (a, b, c))                     \
  X(void, run_close, (opline_token a, int b), (a, b))                                              \
  X(void, run_enter, (opline_token a), (a))                                                        \
  X(void, run_leave, (), ())                                                                       \
  X(void, run_items, (uint32_t a, int64_t b), (a, b))                                              \
  X(void, describe_backend, (opline_id a, const opline_backend_info* b), (a, b))                   \
  X(void, stats_reset_id, (opline_stats* a, opline_id b), (a, b))                                 \
  X(void, run_discard, (opline_id a), (a))                                                         \
  X(opline_id, current_model, (), ())                                                              \
  X(void, report_device_lost, (), ())                                                                     \
  X(void, report_device_run,                                                                       \
    (opline_id a, opline_id b, uint32_t c, int64_t d, int64_t e, const opline_timed_step* f,       \
     size_t g, const opline_timed_kernel* h, size_t i), (a, b, c, d, e, f, g, h, i))              \
  X(opline_id, add_shapes, (opline_id a, const opline_step_shapes* b, size_t c), (a, b, c))        \
  X(void, run_sized_inputs, (opline_id a, const int64_t* b, size_t c), (a, b, c))                  \
  X(void, run_shapes, (opline_id a, const int64_t* b, size_t c), (a, b, c))                    \
  X(void, describe_load, (opline_id a, const opline_load_phase* b, size_t c, int64_t d),           \
    (a, b, c, d))                                                                                  \
  X(void, describe_footprint, (opline_id a, const opline_footprint* b), (a, b))                    \
  X(opline_meter*, current_meter, (), ())                                                          \
  X(void, meter_enter, (opline_meter* a), (a))                                                      \
  X(void, meter_leave, (opline_meter* a), (a))
// clang-format on

// This copy's own versions, in calls_*.cc.
namespace opline::recorder::calls {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarations.
#define OPLINE_DECLARE(result, name, parameters, arguments) result name parameters noexcept;
OPLINE_CALLS(OPLINE_DECLARE)
#undef OPLINE_DECLARE
}  // namespace opline::recorder::calls
