/* The opline SDK: describe a model once, then mark its runs and steps.
 *
 * Every function may be called from any thread, copies what it is given, and never throws or stops
 * the program. Nothing is recorded unless the program runs under `opline record`.
 * Strings are UTF-8; a null string is an empty one. docs/sdk.md has a whole example. */
#ifndef OPLINE_OPLINE_H_
#define OPLINE_OPLINE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define OPLINE_NOEXCEPT noexcept
extern "C" {
#else
#define OPLINE_NOEXCEPT
#endif

#define OPLINE_API __attribute__((visibility("default")))

/* Names a model, layer, step or phase within this process. 0 is "none". */
typedef uint32_t opline_id;

/* Nonzero while events are being recorded. */
OPLINE_API int opline_is_recording(void) OPLINE_NOEXCEPT;

/* ---- Describing. These calls allocate and may block: keep them out of runs. ---- */

typedef struct opline_tensor {
  const char* name;      /* Layers that name the same tensor are joined by an edge. */
  const char* data_type; /* As NumPy spells it: "float32". */
  const int64_t* shape;  /* An extent of -1 is unknown. */
  int32_t rank;          /* -1 if unknown. */
} opline_tensor;

typedef struct opline_attribute {
  const char* name;
  const char* value;
} opline_attribute;

/* One operator of the model as its author wrote it. */
typedef struct opline_layer_info {
  size_t size; /* sizeof(opline_layer_info), so that the struct can grow. */
  const char* name;
  const char* type;
  uint32_t index; /* The operator's position in its subgraph. */
  uint32_t subgraph;
  const opline_attribute* attributes;
  size_t attribute_count;
  const opline_tensor* inputs;
  size_t input_count;
  const opline_tensor* outputs;
  size_t output_count;
} opline_layer_info;

enum {
  OPLINE_STEP_INSERTED = 1,    /* A layout change, copy or cast added for the sake of `layers`. */
  OPLINE_STEP_LAUNCH_ONLY = 2, /* It only queues work for a device. */
  OPLINE_STEP_WAITS = 4        /* It blocks until a device has finished earlier work. */
};

/* One thing that the runtime executes, for any number of layers. */
typedef struct opline_step_info {
  size_t size; /* sizeof(opline_step_info) */
  const char* name;
  const char* type;
  const char* backend;
  const opline_id* layers;
  size_t layer_count;
  uint32_t flags;
  const opline_tensor* inputs;
  size_t input_count;
  const opline_tensor* outputs;
  size_t output_count;
} opline_step_info;

OPLINE_API opline_id opline_add_model(const char* name, const char* runtime,
                                      const char* runtime_version) OPLINE_NOEXCEPT;
OPLINE_API opline_id opline_add_layer(opline_id model,
                                      const opline_layer_info* layer) OPLINE_NOEXCEPT;
OPLINE_API opline_id opline_add_step(opline_id model, const opline_step_info* step) OPLINE_NOEXCEPT;
/* Replaces a step's description, for facts that are known only once it has run. */
OPLINE_API void opline_update_step(opline_id model, opline_id id,
                                   const opline_step_info* step) OPLINE_NOEXCEPT;

enum { OPLINE_GRAPH_ORIGINAL = 0, OPLINE_GRAPH_EXECUTED = 1 };

/* The alternative to opline_add_layer, for a runtime that has lost track of the layers: hand over
 * the model file and the optimized one, and opline links steps to layers by their dataflow. Steps
 * then bear the names of the executed graph's nodes. The format is "onnx". The bytes are stored in
 * the recording as they are, so leave out the weights. */
OPLINE_API void opline_attach_graph(opline_id model, uint32_t role, const char* format,
                                    const void* bytes, size_t size) OPLINE_NOEXCEPT;

/* A fact about the set-up, such as "threads". */
OPLINE_API void opline_set_property(opline_id model, const char* key,
                                    const char* value) OPLINE_NOEXCEPT;
/* A reason to doubt the numbers, shown in every report of the model. */
OPLINE_API void opline_warn(opline_id model, const char* message) OPLINE_NOEXCEPT;
/* The id of a phase such as "decode". Equal names give equal ids. */
OPLINE_API opline_id opline_phase(const char* name) OPLINE_NOEXCEPT;

/* ---- Timing. After a thread's first event these take no lock, memory or system call. ---- */

enum {
  OPLINE_RUN_WARMUP = 1, /* Left out of statistics unless the reader asks for it. */
  OPLINE_RUN_SETUP = 2   /* Not typical at all (a calibration, a self-check): never counted. */
};

/* A begin and its end are called on the same thread, and nest. */
OPLINE_API void opline_run_begin(opline_id model, opline_id phase, uint32_t flags) OPLINE_NOEXCEPT;
OPLINE_API void opline_run_end(opline_id model) OPLINE_NOEXCEPT;
OPLINE_API void opline_step_begin(opline_id step) OPLINE_NOEXCEPT;
OPLINE_API void opline_step_end(opline_id step) OPLINE_NOEXCEPT;
/* Ends the innermost step and begins another, with one reading of the clock. */
OPLINE_API void opline_step_next(opline_id step) OPLINE_NOEXCEPT;

/* ---- Times taken by someone else, in nanoseconds of CLOCK_MONOTONIC. ---- */

typedef struct opline_timed_step {
  opline_id step;
  int64_t begin_ns;
  int64_t end_ns;
} opline_timed_step;

/* Records a finished run. Its steps come in order of beginning, an outer one before those inside
 * it. Like a description, this may block and is never dropped. */
OPLINE_API void opline_report_run(opline_id model, opline_id phase, uint32_t flags,
                                  int64_t begin_ns, int64_t end_ns, const opline_timed_step* steps,
                                  size_t step_count) OPLINE_NOEXCEPT;

#ifdef __cplusplus
}
#endif

#endif /* OPLINE_OPLINE_H_ */
