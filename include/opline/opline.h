/* The opline SDK: describe a model once, then mark its runs and steps. See docs/sdk.md.
 *
 * Every function may be called from any thread (but not from a signal handler), copies what it is
 * given, and never throws or stops the program. Strings are UTF-8; a null string is an empty one.
 * A struct that starts with `size` can grow: set that to its sizeof and the rest to zero.
 * With OPLINE_DISABLE defined, every call compiles to nothing. */
#ifndef OPLINE_OPLINE_H_
#define OPLINE_OPLINE_H_

#include <opline/internal.h>

OPLINE_BEGIN_DECLARATIONS

/* Names a model, layer, step, counter or text within this process. 0 is "none". */
typedef uint32_t opline_id;

/* ---- Switching. Recording is also on under `opline record`, or with OPLINE_OUTPUT=FILE. ---- */

typedef struct opline_options {
  size_t size;
  const char* output;         /* The recording. "%p" stands for the process id. */
  const char* instruments;    /* As for --instruments. */
  const char* counters;       /* As for --counters. */
  uint32_t counter_period_us; /* 0 for 10 ms. */
  uint32_t sample_every;      /* Record one run in so many. */
  uint32_t keep_last_ms;      /* Keep only so much, in memory until a flush or the end. */
} opline_options;

/* These return null, or what went wrong. The text lasts until the thread's next failure. */
OPLINE_API const char* opline_start(const opline_options* options) OPLINE_OR(NULL);
/* A recording that the user asked for from outside goes on: it is only flushed. */
OPLINE_API const char* opline_stop(void) OPLINE_OR(NULL);
/* Pauses and resumes all events, without ending the recording. */
OPLINE_API void opline_set_enabled(int enabled) OPLINE_OR();
/* Nonzero while a recording or a listener takes events. */
OPLINE_API int opline_is_recording(void) OPLINE_OR(0);
/* Returns once all that has finished is in the file and has been delivered to the listeners. */
OPLINE_API void opline_flush(void) OPLINE_OR();
/* Stops as above, releases the backends' contexts, and forgets added instruments. Ids stay valid.
 */
OPLINE_API void opline_reset(void) OPLINE_OR();

/* ---- Describing. These calls allocate and take a lock: keep them out of runs. ---- */

/* The id of a text: a scope, phase, kernel, device or label. Equal texts give equal ids. */
OPLINE_API opline_id opline_name(const char* text) OPLINE_OR(0);
/* An id that nothing else has, as a key for opline_span_begin, say. This one is cheap. */
OPLINE_API opline_id opline_new_id(void) OPLINE_OR(0);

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

/* A fused step counts under its layer of the earliest kind here, and findings look at kinds. */
enum {
  OPLINE_KIND_UNKNOWN = 0, /* Then the name of its type decides. */
  OPLINE_KIND_CONVOLUTION = 1,
  OPLINE_KIND_MATMUL = 2,
  OPLINE_KIND_ATTENTION = 3,
  OPLINE_KIND_RECURRENT = 4,
  OPLINE_KIND_POOLING = 5,
  OPLINE_KIND_NORMALIZATION = 6, /* Softmax too. */
  OPLINE_KIND_REDUCTION = 7,
  OPLINE_KIND_OTHER = 8,
  OPLINE_KIND_ARITHMETIC = 9, /* On each element. */
  OPLINE_KIND_ACTIVATION = 10,
  OPLINE_KIND_LAYOUT = 11, /* Layout changes, copies, casts and padding. */
  OPLINE_KIND_QUANTIZATION = 12,
  OPLINE_KIND_NO_OP = 13
};

/* One operator of the model as its author wrote it. */
typedef struct opline_layer_info {
  size_t size;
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
  const char* module;       /* The dotted path of where it came from: "encoder.layer.3.query". */
  const char* module_class; /* "Linear" */
  const char* source;       /* "model.py:88" */
  uint32_t kind;
  uint64_t weight_inputs; /* Bit i is set if input i is a weight: a constant of the model. */
} opline_layer_info;

/* Of one execution of a step. What is negative is unknown. */
typedef struct opline_cost {
  size_t size;
  double flops;        /* A multiply-add counts as two. */
  double bytes;        /* The fewest that must be read and written. */
  double weight_bytes; /* The part of those that is weights. */
} opline_cost;

enum {
  OPLINE_STEP_INSERTED = 1,    /* A layout change, copy or cast added for the sake of `layers`. */
  OPLINE_STEP_LAUNCH_ONLY = 2, /* It only queues work for a device. */
  OPLINE_STEP_WAITS = 4        /* It blocks until a device has finished earlier work. */
};

/* One thing that the runtime executes, for any number of layers. */
typedef struct opline_step_info {
  size_t size;
  const char* name;
  const char* type;
  const char* backend;
  const opline_id* layers; /* If there are none, those of opline_plan_begin. */
  size_t layer_count;
  uint32_t flags;
  const opline_tensor* inputs;
  size_t input_count;
  const opline_tensor* outputs;
  size_t output_count;
  opline_id shapes_for;    /* If its shapes hold only for some inputs: from opline_add_inputs. */
  const opline_cost* cost; /* If null, it is worked out from its layers' types and shapes. */
} opline_step_info;

enum {
  OPLINE_BACKEND_UNKNOWN = 0,
  OPLINE_BACKEND_REFERENCE = 1, /* Plain code on the CPU, which the runtime falls back on. */
  OPLINE_BACKEND_CPU = 2,
  OPLINE_BACKEND_DEVICE = 3
};

typedef struct opline_backend_info {
  size_t size;
  const char* name; /* As its steps spell it. */
  uint32_t kind;
  int64_t timer_resolution_ns; /* If its steps' times are rounded. Shorter ones get no rates. */
} opline_backend_info;

OPLINE_API opline_id opline_add_model(const char* name, const char* runtime,
                                      const char* runtime_version) OPLINE_OR(0);
/* Frees the model's descriptions in this process, once it will run no more. Recordings that have
 * them keep them. Listeners no longer get its names, so flush first if they need them. */
OPLINE_API void opline_remove_model(opline_id model) OPLINE_OR();
OPLINE_API opline_id opline_add_layer(opline_id model, const opline_layer_info* layer) OPLINE_OR(0);
/* For layers that are described without their tensors. */
OPLINE_API void opline_add_edge(opline_id from_layer, opline_id to_layer) OPLINE_OR();
OPLINE_API opline_id opline_add_step(opline_id model, const opline_step_info* step) OPLINE_OR(0);
/* Replaces a step's description, for facts that are known only once it has run. */
OPLINE_API void opline_update_step(opline_id model, opline_id id, const opline_step_info* step)
    OPLINE_OR();
/* Only between backends of known kinds can a report find that layers fell back. */
OPLINE_API void opline_describe_backend(opline_id model, const opline_backend_info* backend)
    OPLINE_OR();
/* One set of shapes that runs are given. Keep the id for every run with those shapes. */
OPLINE_API opline_id opline_add_inputs(const opline_tensor* inputs, size_t count) OPLINE_OR(0);

/* For shapes that change from run to run: an extent that is OPLINE_SIZE(i) stands for the i-th of
 * the sizes that each run gives. So one description serves any number of shapes. */
#define OPLINE_SIZE(i) (-2 - (i))
enum { OPLINE_MAX_SIZES = 48 };

typedef struct opline_step_shapes {
  opline_id step;
  int64_t calls; /* With these shapes, in one run. It may be an OPLINE_SIZE too. */
  const opline_tensor* inputs;
  size_t input_count;
  const opline_tensor* outputs;
  size_t output_count; /* A step without any tensors costs nothing. */
} opline_step_shapes;

/* The shapes of a run's steps, for opline_run_shapes. A step may be listed more than once. */
OPLINE_API opline_id opline_add_shapes(opline_id model, const opline_step_shapes* steps,
                                       size_t count) OPLINE_OR(0);
/* The steps that this thread adds between these two calls belong to these layers. They nest, 8
 * deep. */
OPLINE_API void opline_plan_begin(const opline_id* layers, size_t layer_count) OPLINE_OR();
OPLINE_API void opline_plan_end(void) OPLINE_OR();

enum { OPLINE_GRAPH_ORIGINAL = 0, OPLINE_GRAPH_EXECUTED = 1 };

/* The alternative to opline_add_layer, for a runtime that has lost track of the layers: hand over
 * the model file and the optimized one, and opline links steps to layers by their dataflow. Steps
 * then bear the names of the executed graph's nodes. The format is "onnx"; opline's own hooks use
 * others too. The bytes are stored in the recording as they are, so leave out the weights. */
OPLINE_API void opline_attach_graph(opline_id model, uint32_t role, const char* format,
                                    const void* bytes, size_t size) OPLINE_OR();

enum {
  OPLINE_LOAD_OTHER = 0,
  OPLINE_LOAD_READING = 1, /* Reading and parsing the model's file. */
  OPLINE_LOAD_OPTIMIZING = 2,
  OPLINE_LOAD_PACKING = 3, /* Laying out weights for the kernels. */
  OPLINE_LOAD_COMPILING = 4
};

typedef struct opline_load_phase {
  uint32_t kind;
  const char* name; /* Such as that of an optimizer's pass. */
  int64_t duration_ns;
} opline_load_phase;

/* Where the time went before the model could run. The phases do not overlap. Several calls add up.
 * Negative `page_faults` are unknown. */
OPLINE_API void opline_describe_load(opline_id model, const opline_load_phase* phases, size_t count,
                                     int64_t page_faults) OPLINE_OR();

/* A fact about the set-up, such as "threads". */
OPLINE_API void opline_set_property(opline_id model, const char* key, const char* value)
    OPLINE_OR();
/* A reason to doubt the numbers, shown in every report of the model, or given 0 in all. */
OPLINE_API void opline_warn(opline_id model, const char* message) OPLINE_OR();

/* ---- Timing. After a thread's first event these take no lock, memory or system call. ---- */

enum {
  OPLINE_RUN_WARMUP = 1, /* Left out of statistics unless the reader asks for it. */
  OPLINE_RUN_SETUP = 2,  /* Not typical at all (a calibration, a self-check): never counted. */
  OPLINE_RUN_SLOWED = 4  /* Another profiler, or one-off set-up, slowed it. Reports say so. */
};

/* A begin and its end are called on the same thread, and nest. A phase is a name, or 0. */
OPLINE_API void opline_run_begin(opline_id model, opline_id phase, uint32_t flags) OPLINE_OR();
OPLINE_API void opline_run_end(opline_id model) OPLINE_OR();
/* Ends a run that failed. It is never counted. */
OPLINE_API void opline_run_fail(opline_id model) OPLINE_OR();
/* Ends a run that turned out to be set-up, as when it compiled the model. It is never counted. */
OPLINE_API void opline_run_discard(opline_id model) OPLINE_OR();
/* What the current run was given: an id from opline_add_inputs. */
OPLINE_API void opline_run_inputs(opline_id inputs) OPLINE_OR();
/* The same, for inputs that have an OPLINE_SIZE. */
OPLINE_API void opline_run_sized_inputs(opline_id inputs, const int64_t* sizes, size_t count)
    OPLINE_OR();
/* What the steps worked on in the run that this thread has just ended: an id from
 * opline_add_shapes. It comes afterwards, so that gathering it is no part of the run. A run that
 * does not say is taken to be like one with the same inputs that does. */
OPLINE_API void opline_run_shapes(opline_id shapes, const int64_t* sizes, size_t count) OPLINE_OR();
/* How many tokens the current run processes, and how many came before them, or -1. A run's counts
 * add up, and its first context stands. For other items than tokens, set the model's property
 * "items" to their name: "images". */
OPLINE_API void opline_run_items(uint32_t count, int64_t context) OPLINE_OR();
OPLINE_API void opline_step_begin(opline_id step) OPLINE_OR();
OPLINE_API void opline_step_end(opline_id step) OPLINE_OR();
/* Ends the innermost step and begins another, with one reading of the clock. */
OPLINE_API void opline_step_next(opline_id step) OPLINE_OR();

/* A call that blocks until a device has caught up. Its time is waiting, and ranks no step. */
OPLINE_API void opline_wait_begin(opline_id name) OPLINE_OR();
OPLINE_API void opline_wait_end(opline_id name) OPLINE_OR();

/* Any other stretch of code. Scopes are reported apart, and take no time away from a step. */
OPLINE_API void opline_scope_begin(opline_id name) OPLINE_OR();
OPLINE_API void opline_scope_end(opline_id name) OPLINE_OR();
/* A scope that need not nest, and may end on another thread. The key is yours to choose. */
OPLINE_API void opline_span_begin(opline_id name, uint64_t key) OPLINE_OR();
OPLINE_API void opline_span_end(uint64_t key) OPLINE_OR();

/* Stands for this execution of the current step, on any thread and at any later time. */
typedef uint32_t opline_token;
OPLINE_API opline_token opline_current(void) OPLINE_OR(0);
/* The model of the innermost run that this thread has begun, or 0. */
OPLINE_API opline_id opline_current_model(void) OPLINE_OR(0);

/* A run that belongs to no thread, such as a server's request: any thread may close it, once. Only
 * the steps of threads that enter it are its own. */
OPLINE_API opline_token opline_run_open(opline_id model, opline_id phase, uint32_t flags)
    OPLINE_OR(0);
/* A report leaves out a run that failed. */
OPLINE_API void opline_run_close(opline_token run, int failed) OPLINE_OR();
/* Until it leaves, this thread works for the token's run, as if it had begun it. The token is from
 * opline_run_open, or from opline_current within a run. They nest, 8 deep. */
OPLINE_API void opline_run_enter(opline_token run) OPLINE_OR();
OPLINE_API void opline_run_leave(void) OPLINE_OR();

/* Work that a worker thread does for the token's step. */
OPLINE_API void opline_kernel_begin(opline_token token, opline_id name) OPLINE_OR();
OPLINE_API void opline_kernel_end(opline_id name) OPLINE_OR();
/* Work that a device did for the token's step, in nanoseconds of the device's own clock. */
OPLINE_API void opline_report_kernel(opline_token token, opline_id name, opline_id device,
                                     int64_t begin_ns, int64_t end_ns) OPLINE_OR();
/* What the device's clock reads now. It places kernels in time; their durations do not need it. */
OPLINE_API void opline_sync_device(opline_id device, int64_t now_ns) OPLINE_OR();

enum {
  /* Its times are by CLOCK_MONOTONIC. Its run's latency then lasts at least until it has ended. */
  OPLINE_LAUNCH_HOST_CLOCK = 2,
  /* These two take only the token. It was captured for later replays, and did not run. A run that
   * only captures is set-up. */
  OPLINE_LAUNCH_CAPTURED = 4,
  OPLINE_LAUNCH_LOST = 8 /* Its times were lost, so its run is left out. */
};

/* opline_report_kernel with more to say. What is 0 is unknown. */
typedef struct opline_launch {
  size_t size;
  opline_token token;
  opline_id name; /* 0 withdraws the token, as nothing was launched after all. */
  opline_id device;
  opline_id queue; /* A name. */
  int64_t queued_ns, submitted_ns, begin_ns, end_ns;
  uint64_t global_size[3], local_size[3];
  uint64_t bytes; /* Moved, by a transfer. */
  uint32_t flags;
  /* For a replay: the token that it was captured with. That gives its step, and `token` its run. */
  opline_token captured;
} opline_launch;

/* A token for one launch, taken just before it is queued. With `queued_ns` it places the kernel in
 * time, so opline_sync_device is not needed. A launch that is never reported shows as missing. */
OPLINE_API opline_token opline_expect_launch(void) OPLINE_OR(0);
OPLINE_API void opline_report_launch(const opline_launch* launch) OPLINE_OR();
/* No more launches will be reported. Later runs of the models that had any are left out. */
OPLINE_API void opline_report_device_lost(void) OPLINE_OR();

/* One thread's part in a job, in nanoseconds of CLOCK_MONOTONIC. */
typedef struct opline_worker {
  uint32_t thread; /* As gettid has it. */
  int64_t begin_ns;
  int64_t end_ns;
  int64_t busy_ns; /* Without its waits for other workers. */
} opline_worker;

/* A job that the calling thread gave to a pool at `begin_ns`, and that has just ended. `threads`
 * also counts those that got no work. With no workers, their times are unknown. */
OPLINE_API void opline_report_job(opline_id pool, opline_id name, int64_t begin_ns,
                                  uint32_t threads, const opline_worker* workers, size_t count)
    OPLINE_OR();

/* ---- Memory. An allocation is charged to the current step. ---- */

OPLINE_API void opline_allocated(const void* address, uint64_t bytes, opline_id label) OPLINE_OR();
/* Call it before the memory can be handed out again. */
OPLINE_API void opline_released(const void* address) OPLINE_OR();
/* Begins a section, such as "training", that gets a peak of its own. */
OPLINE_API void opline_annotate(opline_id name) OPLINE_OR();

/* Memory that a run holds from one of its steps to another. Both are positions among them. */
typedef struct opline_block {
  uint64_t bytes;
  uint32_t first;
  uint32_t last;
  int is_scratch; /* Otherwise it holds what the first step computed. */
} opline_block;

typedef struct opline_footprint {
  size_t size;
  int64_t time_ns;        /* Any moment of the run, by CLOCK_MONOTONIC. */
  const opline_id* steps; /* In the order in which they ran. */
  size_t step_count;
  const opline_block* blocks; /* Without the weights. */
  size_t block_count;
  int is_planned; /* They are those of a memory plan, and were not seen to be allocated. */
} opline_footprint;

/* The memory of one run, for a runtime that does not report every allocation. Call it outside runs.
 * A report takes the largest of those that are like its own runs. */
OPLINE_API void opline_describe_footprint(opline_id model, const opline_footprint* footprint)
    OPLINE_OR();

/* ---- Runs timed by someone else, in nanoseconds of CLOCK_MONOTONIC. ---- */

typedef struct opline_timed_step {
  opline_id step;
  int64_t begin_ns;
  int64_t end_ns;
} opline_timed_step;

/* Its steps come in order of beginning, an outer one before those inside it. It never waits
 * for the recording: if that falls far behind, runs are dropped, and the report counts them. It
 * goes to the recording alone, not to listeners. */
OPLINE_API void opline_report_run(opline_id model, opline_id phase, uint32_t flags,
                                  int64_t begin_ns, int64_t end_ns, const opline_timed_step* steps,
                                  size_t step_count) OPLINE_OR();

typedef struct opline_timed_kernel {
  size_t step; /* The position among the run's steps of the one that launched it, or SIZE_MAX. */
  opline_id name;
  opline_id device;
  int64_t begin_ns;
  int64_t end_ns;
} opline_timed_kernel;

/* opline_report_run with the work that a device did for it. The run's latency lasts at least until
 * its last kernel has ended. */
OPLINE_API void opline_report_device_run(opline_id model, opline_id phase, uint32_t flags,
                                         int64_t begin_ns, int64_t end_ns,
                                         const opline_timed_step* steps, size_t step_count,
                                         const opline_timed_kernel* kernels, size_t kernel_count)
    OPLINE_OR();

/* ---- Listeners. One is called at a time: on a thread of the library's, or in a flush. ---- */

enum {
  OPLINE_EVENT_RUN = 1,
  OPLINE_EVENT_STEP = 2,
  OPLINE_EVENT_SCOPE = 4, /* Spans too. */
  OPLINE_EVENT_KERNEL = 8,
  OPLINE_EVENT_ALLOCATION = 16,
  OPLINE_EVENT_RELEASE = 32,
  OPLINE_EVENT_ANNOTATION = 64,
  OPLINE_EVENT_DROPS = 128,
  OPLINE_EVENT_ALL = 0x7FFFFFFF /* Later versions may add kinds. */
};

/* What has a duration is delivered once it has ended. A thread's events come in that order. */
typedef struct opline_event {
  size_t size;
  uint32_t kind;
  opline_id id; /* The model, step or name. */
  const char* name;
  uint32_t thread;
  int64_t begin_ns;    /* By CLOCK_MONOTONIC; a device's kernel by the device's clock. */
  int64_t duration_ns; /* With all that is nested in it. */
  uint64_t address;
  uint64_t count; /* The bytes allocated, or the events dropped. */
} opline_event;

typedef void (*opline_listener)(const opline_event* event, void* user);

/* Delivers later events of these kinds and, unless there are none, only of these ids. */
OPLINE_API opline_id opline_subscribe(uint32_t kinds, const opline_id* ids, size_t id_count,
                                      opline_listener listener, void* user) OPLINE_OR(0);
/* Delivers what is due, and never calls the listener afterwards. A listener may call it too. */
OPLINE_API void opline_unsubscribe(opline_id subscription) OPLINE_OR();

/* A stock listener: statistics of each id's durations, in memory that does not grow with them. */
typedef struct opline_stats opline_stats;

typedef struct opline_summary {
  size_t size;
  uint64_t count;
  int64_t last_ns, min_ns, max_ns, mean_ns;
  int64_t median_ns, p90_ns, p99_ns; /* Within 1%. */
} opline_summary;

/* It skips each id's first `warmup` events. */
OPLINE_API opline_stats* opline_stats_create(uint32_t kinds, uint32_t warmup) OPLINE_OR(NULL);
OPLINE_API void opline_stats_destroy(opline_stats* stats) OPLINE_OR();
/* Forgets everything, so the warm-up starts again. */
OPLINE_API void opline_stats_reset(opline_stats* stats) OPLINE_OR();
/* The same for one id. */
OPLINE_API void opline_stats_reset_id(opline_stats* stats, opline_id id) OPLINE_OR();
/* Returns 0 if nothing was counted for the id. */
OPLINE_API int opline_stats_query(opline_stats* stats, opline_id id, opline_summary* summary)
    OPLINE_OR(0);
/* A table to print. It lasts until the next call for these statistics. */
OPLINE_API const char* opline_stats_report(opline_stats* stats) OPLINE_OR("");

/* ---- Instruments: started in the order added, and stopped in reverse. ---- */

enum { OPLINE_AROUND_RECORDING = 0, OPLINE_AROUND_RUN = 1, OPLINE_AROUND_STEP = 2 };

typedef struct opline_instrument {
  size_t size;
  const char* name;
  const char* unit;
  uint32_t around;         /* The finest level. It also runs around the coarser ones. */
  int absolute;            /* Its value is a level, such as memory in use, not an amount to sum. */
  const char* unavailable; /* If set, why it cannot work here. It is then never called. */
  void* user;
  /* `state` is four words that belong to this measurement. They must not call the SDK. */
  void (*start)(void* user, uint32_t around, uint64_t* state);
  double (*stop)(void* user, uint32_t around, const uint64_t* state); /* NaN if unknown. */
} opline_instrument;

/* It follows those named in the options, in this and every later recording. Add it between runs.
 * A run in progress at a reset may still call it. */
OPLINE_API void opline_add_instrument(const opline_instrument* instrument) OPLINE_OR();

/* Stands for the calling thread's measurements in progress, until its current step ends. Null if
 * there are none that a worker could add to. */
typedef struct opline_meter opline_meter;
OPLINE_API opline_meter* opline_current_meter(void) OPLINE_OR(NULL);
/* What the stock instruments count on a worker between these two calls is added to that step. */
OPLINE_API void opline_meter_enter(opline_meter* meter) OPLINE_OR();
OPLINE_API void opline_meter_leave(opline_meter* meter) OPLINE_OR();

/* ---- Backends. A backend needs only this header, not the library. ---- */

typedef struct opline_counter_info {
  size_t size;
  uint32_t local_id; /* The backend's own. With N cores it takes N ids from this one. */
  uint32_t cores;    /* 0 for a single value. */
  const char* name;
  const char* category;
  const char* description;
  const char* unit;
  const char* device;
  const char* set;
  int absolute; /* Values are levels, not changes since the last one. */
} opline_counter_info;

typedef struct opline_counter_status {
  size_t size;
  uint32_t local_id;
  opline_id global_id;
  int active;
  uint32_t period_us;
} opline_counter_status;

/* The timeline writer: the functions above of the same names. */
typedef struct opline_timeline {
  size_t size;
  opline_id (*name)(const char* text);
  opline_id (*add_step)(opline_id model, const opline_step_info* step);
  void (*step_begin)(opline_id step);
  void (*step_end)(opline_id step);
  opline_token (*current)(void);
  void (*kernel_begin)(opline_token token, opline_id name);
  void (*kernel_end)(opline_id name);
  void (*report_kernel)(opline_token token, opline_id name, opline_id device, int64_t begin_ns,
                        int64_t end_ns);
  void (*sync_device)(opline_id device, int64_t now_ns);
} opline_timeline;

/* A backend's handle. It can be used until the process ends; after a reset no counter is active. */
typedef struct opline_service opline_service;
struct opline_service {
  size_t size;
  const opline_timeline* timeline;
  opline_id (*new_id)(void);
  int (*is_profiling)(void);
  /* Only while it is being offered. Returns the global id of the (first) counter, or 0 if the
   * name is empty or the name or a local id is taken. */
  opline_id (*register_counter)(opline_service* self, const opline_counter_info* counter);
  /* A value for an active counter, charged to the token's step or, given 0, to the current one. */
  void (*push)(opline_service* self, uint32_t local_id, double value, opline_token token);
  /* Returns 0 for an unknown id. */
  int (*counter_status)(opline_service* self, uint32_t local_id, opline_counter_status* status);
  /* Returns how many are active, and stores the local ids of up to `capacity`. */
  size_t (*active_counters)(opline_service* self, uint32_t* local_ids, size_t capacity);
};

/* One of a backend's callbacks runs at a time. Any may be null. They use the SDK only through the
 * handle, and must return. */
typedef struct opline_context {
  size_t size;
  void* user;
  /* The whole list of counters that are wanted; empty to stop. Returns null, or why it cannot. */
  const char* (*activate)(void* user, uint32_t period_us, const uint32_t* local_ids, size_t count);
  /* Called each period while counters are active, and once at the end. It pushes their values. */
  void (*poll)(void* user);
  /* The last call, at a reset or when the program exits. */
  void (*release)(void* user);
} opline_context;

/* Registers counters and fills in `context`, or returns 0 to have none. */
typedef int (*opline_backend_offer)(opline_service* service, opline_context* context, void* user);

/* Makes the offer at once. Returns whether the backend has a context. */
OPLINE_API int opline_register_backend(const char* name, opline_backend_offer offer, void* user)
    OPLINE_OR(0);

OPLINE_END_DECLARATIONS

/* The most frequent calls are inline. As in the C library, the functions exist as well. */
#ifndef OPLINE_DISABLE
#define opline_step_begin(step) opline_internal_event(OPLINE_INTERNAL_STEP_BEGIN, step)
#define opline_step_end(step) opline_internal_event(OPLINE_INTERNAL_STEP_END, step)
#define opline_step_next(step) opline_internal_event(OPLINE_INTERNAL_STEP_NEXT, step)
#define opline_scope_begin(name) opline_internal_event(OPLINE_INTERNAL_SCOPE_BEGIN, name)
#define opline_scope_end(name) opline_internal_event(OPLINE_INTERNAL_SCOPE_END, name)
#endif

#undef OPLINE_API
#undef OPLINE_BEGIN_DECLARATIONS
#undef OPLINE_C_BEGIN
#undef OPLINE_C_END
#undef OPLINE_END_DECLARATIONS
#undef OPLINE_INLINE
#undef OPLINE_NOEXCEPT
#undef OPLINE_OR

#endif /* OPLINE_OPLINE_H_ */
