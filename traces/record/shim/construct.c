// The steps that all constructs share. One runs at a time, so that each touch has one owner.
#include "shim.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct item *items;
size_t item_count;
word construct_count;

static pthread_mutex_t construct_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool has_begun;
static word host_threads;
static int saved_errno;
static word logged_caller; // Of the construct in progress, once the log has it.
static bool is_launch;     // The construct in progress is.
static word launches;

// In a child of fork, the thread that held the mutex or ran a kernel no longer exists.
void construct_reset(void) {
  pthread_mutex_init(&construct_mutex, NULL);
  has_begun = false;
  launches = 0;
  construct_count = 0;
  if (kernel_is_running()) {
    threads_end_kernel();
  }
}

// Returns false for a construct that is not recorded, such as one that a kernel or the runtime itself meets.
bool construct_open(void) {
  if (inside != IN_PROGRAM || works_for_kernel(false) || !start_recording()) {
    return false;
  }
  pthread_mutex_lock(&construct_mutex);
  saved_errno = errno;
  inside = IN_SHIM;
  modules_log(!has_begun);
  if (!has_begun) {
    faults_start();
    modules_add_variables();
  }
  has_begun = true;
  item_count = 0;
  logged_caller = 0;
  is_launch = false;
  lock();
  stack_drop_dead((word)__builtin_frame_address(0));
  unlock();
  return true;
}

void construct_add(struct item item) {
  static size_t capacity;
  if (!item.start) {
    return;
  }
  if (item_count == capacity) {
    size_t larger = 2 * capacity + 64;
    struct item *grown = NEXT(realloc)(items, larger * sizeof item);
    if (!grown) {
      return;
    }
    items = grown;
    capacity = larger;
  }
  if (on_main_stack(item.start) || on_own_stack(item.start)) {
    item.flags |= ON_STACK;
  }
  item.device = item.start;
  items[item_count++] = item;
}

// Makes a block for part of a variable, in place of the parts that it overlaps.
// If its end is only guessed, it stops short of them instead.
static struct block *add_variable(word start, word end, enum memory memory, bool guessed) {
  for (int i = block_count - 1; i >= 0; i--) {
    struct block *b = blocks[i];
    if (b->end <= start || end <= b->start) {
      continue;
    }
    if (guessed) {
      end = b->start;
      continue;
    }
    if (!b->guessed) {
      start = min(start, b->start);
      end = max(end, b->end);
    }
    block_remove(b);
  }
  if (start >= end || block_count >= MAX_BLOCKS / 2) {
    return NULL;
  }
  struct block *b = block_add(start, end, memory, false);
  if (b) {
    b->guessed = guessed;
  }
  return b;
}

// Makes a block for an item that is part of a variable on the main stack or of a static one, or returns null.
// It needs the lock, and gives it up for a while.
static struct block *find_variable(word start, word size) {
  // The loader's lock, which these lookups take, is held by threads that wait for ours.
  unlock();
  if (!size) {
    size = rest_of_variable(start);
  }
  bool on_stack = on_main_stack(start);
  bool is_static = !on_stack && size && is_writable_static(start, start + size);
  word code = 0;
  word frame_end = 0;
  if (on_stack) {
    stack_find_frame(start, &code, &frame_end);
  }
  lock();
  if (!on_stack && !is_static) {
    return NULL;
  }

  bool guessed = size == 0;
  struct block *b = add_variable(start, guessed ? frame_end : start + size, on_stack ? STACK : STATIC, guessed);
  if (b) {
    b->frames[0] = code;
    b->frames[1] = frame_end;
  }
  return b;
}

// Returns the block of what an item names, now in use, or null.
struct block *construct_name(word start, word size, bool is_device_copy) {
  lock();
  struct block *b = block_at(start);
  bool is_known = b && (b->padded || size == 0 || (start + size <= b->end && !b->guessed));
  if (!is_known) {
    b = find_variable(start, size);
  }
  if (b) {
    if (is_device_copy && !b->used) {
      b->memory = DEVICE;
    }
    b->named = true;
    block_use(b);
  }
  unlock();
  return b;
}

// Compares the parts of a block that were not protected.
static void compare_block(const struct block *b, bool was_protected, enum touch report) {
  if (b->memory == STACK && !b->named) {
    return; // Its frame may be gone.
  }
  if (b->memory == DEVICE && b->is_of_cuda) {
    return;
  }
  if (b->memory == DEVICE && !(report & BY_KERNEL)) {
    report = 0;
  }
  contents_compare(b->start, b->low, report);
  if (!b->guarded) {
    contents_compare(b->low, min(b->high, b->end), was_protected ? 0 : report);
  }
  contents_compare(b->high, b->end, report);
}

// Logs what has been touched since the last call, and leaves the blocks as host code needs them.
void report_blocks(enum touch writer) {
  for (int i = 0; i < used_count; i++) {
    struct block *b = blocks[i];
    bool was_protected = b->protected;
    pages_report(b, writer & BY_KERNEL ? CONCURRENT : 0);
    if (b->guarded) {
      pages_protect(b);
    } else if (b->protected) {
      pages_unprotect(b);
    }
    compare_block(b, was_protected, writer);
  }
}

// Looks for writes to the items that lie in no block, at their addresses on the device or on the host.
void compare_items(bool on_device, enum touch writer) {
  FOR_EACH_ITEM(item) {
    word start = on_device ? item->device : item->start;
    if (start && !block_at(start)) {
      contents_compare(start, start + item->size, writer);
    }
  }
}

static bool holds_pointers(const struct block *b) {
  for (word at = b->start; at + sizeof(word) <= b->end; at += sizeof(word)) {
    word value = *(const word *)at;
    if (block_owning_page(value) || on_main_stack(value) || symbol_at(value).name) {
      return true;
    }
  }
  return false;
}

// A map may copy a small heap block back for nothing, and only a guard shows whether the host reads it. An object with
// pointers gets none, since those must stay readable for the search of what a kernel can reach.
static void note_results(const struct item *item) {
  lock();
  struct block *b = block_at(item->start);
  if (b && b->padded && !b->used && !b->protected && !b->foreign && b->end - b->start < SMALL_BLOCK) {
    b->holds_results = !holds_pointers(b);
  }
  unlock();
}

static void use_block_of(struct item *item) {
  if (item->flags & (LEAVING | ATTACH_ONLY)) {
    return;
  }
  if (item->flags & FROM && item->size) {
    note_results(item);
  }
  if (construct_name(item->start, item->size, false)) {
    item->flags |= IN_BLOCK;
  }
}

// Brings the items' blocks into use, and logs what the host has touched since the last construct.
void construct_end_host_code(void) {
  FOR_EACH_ITEM(item) {
    if (item->size) {
      use_block_of(item);
    }
  }
  // Pointers go last, since their blocks end where the next one begins.
  FOR_EACH_ITEM(item) {
    if (!item->size) {
      use_block_of(item);
    }
  }
  lock();
  report_blocks(WRITE);
  compare_items(false, WRITE);
  host_threads = pages_count_threads();
  unlock();
  inside = IN_RUNTIME;
  errno = saved_errno;
}

void construct_log(const struct construct *c) {
  logged_caller = c->caller;
  is_launch = c->kind == TARGET;
  if (is_launch) {
    kernel_device = c->device;
    launches++;
  }
  lock();
  construct_count++;
  LOG(CONSTRUCT, c->location, c->kind, c->runtime, c->device, (word)pthread_self(), c->caller, c->function, c->trips,
      c->teams, c->identity, host_threads);
  if (c->name) {
    LOG(NAME, c->name, 0);
  }
  FOR_EACH_ITEM(item) {
    word watched = block_at(item->device) ? WATCHED : 0;
    LOG(ITEM, item->name, item->start, item->size, item->flags | watched, item->device, item->pointer);
  }
  unlock();
}

void construct_snapshot_from(word caller) { logged_caller = caller; }

// The program's exit handlers are not run, since they may wait for work that it has not finished.
static void end_at_launch_limit(void) {
  log_note(LAUNCH_LIMIT);
  fflush(NULL);
  _exit(EXIT_SUCCESS);
}

void construct_close(void) {
  int saved = errno;
  inside = IN_SHIM;
  // This comes last, since a kernel may reach blocks that no item names.
  if (logged_caller) {
    pointers_log(logged_caller);
  }
  lock();
  // What the runtime has copied is no work of the host's.
  report_blocks(0);
  compare_items(false, 0);
  for (int i = 0; i < used_count; i++) {
    blocks[i]->named = false;
  }
  LOG(DONE, NULL, 0);
  unlock();
  if (is_launch && launches == launch_limit) {
    end_at_launch_limit();
  }
  inside = IN_PROGRAM;
  pthread_mutex_unlock(&construct_mutex);
  errno = saved;
}
