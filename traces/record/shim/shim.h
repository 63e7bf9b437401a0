// The library that usmsim record preloads. It logs raw addresses; package record
// turns them into buffers, names and loops.
//
// It learns what a program touches by page protection. Each allocation gets pages
// of its own (heap.c), and is a block (blocks.c). At every construct (gomp.c, llvm.c,
// openacc.c, cuda.c, construct.c, kernel.c) the blocks are protected with mprotect. The SIGSEGV
// handler (faults.c) then unprotects one granule at each first touch, and notes it
// (pages.c). Data that cannot be protected is compared by its contents (contents.c).
//
// Format these files with clang-format.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef uint64_t word;

#define EXPORT __attribute__((visibility("default")))
// Other TLS models may call malloc, which neither a handler nor malloc can afford.
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define CALLER ((word)__builtin_return_address(0))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define KIB 1024

// NEXT(f) is the definition of f that this library hides.
#define NEXT(f) NEXT_NAMED(f, #f)
#define NEXT_NAMED(f, name)      \
  ({                             \
    static void *next_;          \
    if (!next_) {                \
      next_ = next_symbol(name); \
    }                            \
    (__typeof__(&f))next_;       \
  })

// Under the lock, and in the handler, the loader cannot be asked for NEXT.
#define SYSTEM_CALL(name, ...) syscall(SYS_##name, __VA_ARGS__)
static inline void *new_pages(word bytes) {
  long memory = SYSTEM_CALL(mmap, NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
  return memory == -1 ? NULL : (void *)memory;
}

// log.c. Package rawlog has the same numbers, and says what each record holds.

enum record {
  PROCESS = 1,
  RANK,
  MODULE,
  BLOCK,
  FREE,
  TOUCH,
  CONSTRUCT,
  ITEM,
  DONE,
  NOTE,
  REQUIRES,
  EXIT,
  UNGUARD,
  NAME,
  DEVICE_BLOCK,
  SITE,
  FRAME,
  POINTER,
  HOOK,
  REFUSAL,
  CUDA_CALL,
  LABEL
};
enum touch {
  READ = 1,
  WRITE = 2,
  BY_KERNEL = 4,
  UNSEEN = 8,
  CONCURRENT = 16,
  INITIAL = 32
};
enum note {
  NOWAIT,
  NOT_OFFLOADED,
  COARSENED,
  TOO_MANY_BLOCKS,
  STRIDED_UPDATE,
  LATE_DISCOVERY,
  NO_SUCH_DEVICE,
  ASSOCIATED,
  LAUNCH_LIMIT
};
enum refusal {
  UNKNOWN_ENTRY_VERSION,
  UNKNOWN_LAUNCH_VERSION,
  UNKNOWN_MAP_TYPE,
  OLD_RUNTIME,
  TOO_MANY_DEVICES,
  UNKNOWN_CUDA_VERSION,
  TOO_MANY_ALLOCATIONS
};

#define LOG(record, text, ...) log_record(record, (word[]){__VA_ARGS__}, COUNT(((word[]){__VA_ARGS__})), text)
void log_start(const char *directory);
void log_record(enum record, const word *words, size_t count, const char *text);
void log_note(enum note);

// process.c

// Whose code a thread is running. That decides whom its touches and allocations belong to.
enum inside {
  IN_PROGRAM,
  IN_SHIM,
  IN_RUNTIME,
  IN_KERNEL
};

extern bool recording;
extern word page;    // The size of a page.
extern word granule; // The size of the pieces in which touches are seen, unless a block is short.
extern PER_THREAD enum inside inside;
void *next_symbol(const char *name);
extern word launch_limit; // After so many launches the process ends; 0 means never.
bool start_recording(void);
// Ends a process that cannot be recorded truly. The detail is the number that was not understood.
_Noreturn void refuse(enum refusal, word detail);
// The lock guards the log and all blocks. A thread may take it again.
void lock(void);
void unlock(void);

// The unit must be a power of two.
static inline word round_down(word n, word unit) { return n & -unit; }
static inline word round_up(word n, word unit) { return (n + unit - 1) & -unit; }
static inline word min(word a, word b) { return a < b ? a : b; }
static inline word max(word a, word b) { return a > b ? a : b; }

// threads.c

extern bool has_own_threads;
void threads_begin_kernel(bool in_parallel_region);
void threads_begin_grid(void);
void threads_end_kernel(void);
bool works_for_kernel(bool on_device_memory);
bool kernel_is_running(void);

// blocks.c

enum memory {
  HEAP,
  STACK,
  STATIC,
  DEVICE,
  // These are heap blocks to this library, and appear only in a block's served_as.
  PINNED,
  MANAGED,
  HOST_ONLY
};
enum {
  MAX_FRAMES = 16,
  MAX_BLOCKS = 16384,
  SMALL_BLOCK = 4 * KIB
};

// A block is an allocation or a variable. Only pages that are all its own are ever protected.
struct block {
  word start, end;
  word low, high; // The pages that are all its own.
  enum memory memory;
  enum memory served_as;   // What heap_allocate was asked for. For any other block it is HEAP.
  bool padded;             // It comes from malloc, and has the rest of its last page.
  bool is_of_cuda;         // The CUDA runtime has allocated it, or it is a variable of device code.
  bool fresh;              // Its pages were absent at first, so the resident ones are those that the host has touched.
  bool zeroed;             // It starts with zeros, as from calloc.
  bool foreign;            // A system library allocated it, so it is left alone until a construct names it.
  bool guessed;            // Its end is that of its stack frame.
  bool used;               // The device uses it, and the log knows it.
  bool holds_results;      // The first construct to use it copies it back, and it holds no pointers.
  bool guarded;            // It is protected while host code runs, and not only for kernels.
  bool exempt;             // It is never protected.
  bool protected;          // Its pages are protected, but for the granules touched since.
  bool dirty;              // A granule has been touched since it was protected.
  bool coarsened;          // Since it was protected, its touches were too scattered to follow.
  bool named;              // The construct in progress has an item in it.
  int calls;               // System calls in progress on it.
  int position;            // In the list of all blocks.
  int splits;              // Neighbouring granules that differ in protection.
  int sites;               // How many sites of the host's touches have been logged since it was protected.
  word last_code[2];       // The instruction of the last such read, and of the last write.
  word searched_in;        // The last snapshot that has searched it for pointers.
  word born;               // The count of constructs when it was allocated.
  word granule;            // Its own size of granule.
  uint8_t *state;          // For each granule; see pages.c.
  uint8_t few_states[32];  // Room for the states of a short block.
  word frames[MAX_FRAMES]; // As rawlog.Block's Frames.
};

// The used blocks come first.
extern struct block *blocks[MAX_BLOCKS];
extern int block_count, used_count;
struct block *block_add(word start, word end, enum memory, bool padded);
void block_extend(struct block *, word end);
struct block *block_owning_page(word address);
struct block *block_at(word address);
void block_use(struct block *);
void block_log(const struct block *);
void block_remove(struct block *);
void blocks_forget_uses(void);

// pages.c

extern word unprotect_count; // Counts the times that a whole block was unprotected.
void pages_protect(struct block *);
void pages_unprotect(struct block *);
void pages_touch(struct block *, word start, word end, enum touch);
bool pages_is_new_site(struct block *, word address, enum touch, word code);
enum touch pages_kernel_touches(const struct block *, word address);
void pages_report(struct block *, enum touch extra);
void pages_report_resident(const struct block *);
void pages_exempt(word start, word length);
word pages_count_threads(void);

// contents.c

void contents_compare(word start, word end, enum touch report);
word contents_digest(word start, word end);
void contents_escape(void);

// faults.c

void faults_start(void);

// heap.c

extern bool heap_overflowed;
void heap_count_use(const struct block *);
// Allocates memory that stands for device, pinned or managed memory. It returns null if that cannot be watched.
void *heap_allocate(enum memory, size_t size, size_t alignment, bool zeroed, word caller);
// Returns the block of a result of heap_allocate, or null for any other address.
const struct block *heap_served_block(const void *);
// Frees a result of heap_allocate. For any other address it returns false.
bool heap_release(void *);

// modules.c

enum library {
  PROGRAM_CODE,
  CXX_LIBRARY,
  OPENMP_LIBRARY,
  SYSTEM_LIBRARY
};
// A function or a variable of the executable.
struct symbol {
  const char *name; // Null if there is none.
  word start, end;
  bool is_function;
};
struct symbol symbol_at(word address);
enum library library_at(word code);
bool is_writable_static(word start, word end);
word rest_of_variable(word address);
void modules_log(bool again);
void modules_add_variables(void);
void modules_search_variables(void);
extern const word *gcc_globals, *gcc_globals_end;
extern bool has_offload_tables;

// stack.c

void stack_start(void);
bool on_main_stack(word address);
bool on_own_stack(word address);
void stack_own_bounds(word *low, word *high);
void stack_find_frame(word address, word *code, word *end);
void stack_log_site(word address, enum touch, word instruction);
void stack_make_room(void);
void stack_drop_dead(word stack_pointer);

// pointers.c

extern bool pointers_wanted; // A block has come into use that may need a name.
void pointers_log(word caller);
void pointers_search(word start, word end);

// construct.c

enum construct_kind {
  TARGET,
  BEGIN,
  END,
  ENTER,
  EXIT_DATA,
  UPDATE,
  COPY,
  FILL,
  OTHER_CALL // Of CUDA's, but for a launch.
};
enum runtime {
  GCC = 1,
  LLVM,
  OPENACC, // GCC's.
  CUDA     // That of usmsim cc, which serves HIP too.
};
// The low bits are libomptarget's.
enum item_flag {
  TO = 1,
  FROM = 2,
  ALWAYS = 4,
  DELETE = 8,
  ATTACH = 0x10,
  PRIVATE = 0x80,
  IMPLICIT = 0x200,
  CLOSE = 0x400,
  PRESENT = 0x1000,
  GLOBAL = 0x10000,
  WATCHED = 0x20000,
  ON_STACK = 0x40000,
  LEAVING = 0x80000, // Of an exit or end, which brings no data into use.
  IN_BLOCK = 0x100000,
  DESCRIPTOR = 0x200000,
  ON_DEVICE = 0x400000,
  ATTACH_ONLY = 0x800000,
};

// An item of no size is a pointer that a kernel is given.
struct item {
  word start;
  word size;
  word flags;
  word device;  // Where the kernel finds it.
  word pointer; // With ATTACH, where the pointer to it is.
  const char *name;
};

struct construct {
  enum construct_kind kind;
  enum runtime runtime;
  word device;
  word caller;   // The return address of the call into the runtime.
  word function; // GCC's outlined kernel, or LLVM's handle for a kernel.
  word trips;    // The iterations of the kernel's loop, if LLVM knows them.
  word teams;
  word identity;        // The same for both ends of a target data region.
  const char *location; // LLVM's description of its source line.
  const char *name;     // The symbol of LLVM's kernel.

  // The rest is for the access hook, and is not logged.
  word blocks;        // Of a grid. With 0, the hook finds the threads from the kernel's loops.
  word block_threads; // In each block of the grid.
  bool is_one_loop;   // The kernel is a parallel loop with no parallel region around it, as in OpenACC.
  // The table through which GCC's kernel finds its items. Neither it nor what it points straight at is unmapped data.
  void **arguments;
  size_t argument_count;
};

extern word construct_count; // Those in the log. It needs the lock.
// The items of the construct in progress.
extern struct item *items;
extern size_t item_count;
#define FOR_EACH_ITEM(item) for (struct item *item = items; item < items + item_count; item++)
// The steps of a construct, in order. Only the first is taken if it returns false.
bool construct_open(void);
void construct_add(struct item);
void construct_end_host_code(void);
void construct_log(const struct construct *);
void construct_close(void);
// Has construct_close look for the program's pointers from another return address than the construct's caller.
void construct_snapshot_from(word caller);

void construct_reset(void);
struct block *construct_name(word start, word size, bool is_device_copy);
// A writer is WRITE, with BY_KERNEL or without, or 0 for changes that are not to be logged.
void report_blocks(enum touch writer);
void compare_items(bool on_device, enum touch writer);

// numbers.c

extern int device_count;  // Of those that the program sees.
extern int kernel_device; // Of the last launch.
bool is_device(int number);
int runtime_device_count(void);
// Turns the program's number for a device or the host into the runtime's. It must be called outside any construct.
int device_for_runtime(int number);
// Returns the number that a device clause, or the lack of one, stands for.
int device_of_construct(int64_t number);

// device.c

struct copy_end {
  word start;
  int device;
};
// Returns null for memory that is not recorded, such as the host's. heap_release frees the rest.
void *device_allocate(size_t size, int device, bool zeroed, word caller);
// Logs a copy, and returns whether it is recorded. If so, the caller must make it and then close the construct.
bool device_begin_copy(struct copy_end to, struct copy_end from, size_t size, word caller);

// gomp.c

// The parameters by which libgomp's entry points take a list of map items.
#define GOMP_MAPS size_t count, void **addresses, size_t *sizes, unsigned short *kinds
struct item gomp_item(void *address, size_t size, unsigned short kind);
// Logs a construct that is open and has its items.
void gomp_log(const struct construct *);

// openacc.c and openacc_routines.c

enum {
  ACC_SYNCHRONOUS = -2 // In place of a queue.
};
// Returns the thread's current device, which is_device rejects if it is the host.
int acc_current_device(void);
void acc_note_queue(int queue);
// Logs an enter, an exit or an update. In an exit, DELETE stands for finalize.
void acc_data_construct(enum construct_kind, const struct item *list, size_t count, word caller);

// cuda.c and kokkos.c

extern bool cuda_has_started;
// Returns the label of the Kokkos kernel that this thread is launching, or null.
const char *kokkos_kernel_label(void);

// globals.c

bool globals_hold(word address);
void globals_add(const struct construct *);

// presence.c

void presence_follow(const struct construct *);
bool presence_holds(word start, word size, int device);
// Returns how many more times an address has been entered than exited.
word presence_entries(word start, int device);

// indirect.c

void indirect_begin(void);
void indirect_end(void);

// kernel.c

// A launch runs between these two, on any threads for which works_for_kernel holds. If the kernel
// was rebuilt, it reports to the access hook meanwhile: see hook/usmsim_hook.h.
void kernel_begin(const struct construct *);
// This takes the place of kernel_begin for a CUDA kernel.
void kernel_begin_grid(const struct construct *);
void kernel_end(void);
void kernel_discovers(struct block *);
