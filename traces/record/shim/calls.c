// A system call that meets a protected page fails, and raises no signal. So the
// library functions that pass a program's memory to one unprotect it first.
#include "shim.h"

#include <aio.h>
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <ucontext.h>

enum {
  MAX_HELD = 64,
  SHORT_ARGUMENT = 4 * KIB
};

// The blocks that stay unprotected until a call returns.
struct held {
  int count;
  struct block *blocks[MAX_HELD];
};

// A program may pass a length far beyond its buffer, and each page of it is looked up.
static const word max_held_length = (word)1 << 36;

// Unprotects the blocks in a range as if the program had touched it, and keeps them so until release.
static void hold(struct held *held, word start, word length, enum touch mode) {
  word end = start + min(length, max_held_length);
  for (word at = start; recording && at < end; at = round_down(at, page) + page) {
    if (!block_owning_page(at)) {
      continue;
    }
    int saved = errno;
    lock();
    struct block *b = block_owning_page(at);
    word touched = at;
    bool is_new_site = b && pages_is_new_site(b, touched, mode, 0);
    if (b) {
      pages_touch(b, start, end, mode);
      at = b->high - 1; // The rest of this block needs no looking up.
    }
    if (b && held->count < MAX_HELD) {
      b->calls++;
      held->blocks[held->count++] = b;
    }
    unlock();
    if (is_new_site) {
      stack_log_site(touched, mode, 0);
    }
    errno = saved;
  }
}

// For a name or a small struct, whose length is not given.
static void hold_short(struct held *held, word start, enum touch mode) {
  const struct block *b = block_owning_page(start) ?: block_owning_page(start + SHORT_ARGUMENT);
  if (b && b->start <= start) {
    hold(held, start, min(SHORT_ARGUMENT, b->high - start), mode);
  }
}

static void hold_vectors(struct held *held, word vectors, word count, enum touch mode) {
  const struct iovec *v = (void *)vectors;
  int length = (int)count; // The argument is an int, so the upper half of its register is undefined.
  if (!recording || !v || length < 0 || length > UIO_MAXIOV) {
    return;
  }
  hold(held, vectors, length * sizeof *v, READ);
  for (int i = 0; i < length; i++) {
    hold(held, (word)v[i].iov_base, v[i].iov_len, mode);
  }
}

static void hold_message(struct held *held, word message, enum touch mode) {
  const struct msghdr *m = (void *)message;
  if (m) {
    hold_vectors(held, (word)m->msg_iov, m->msg_iovlen, mode);
  }
}

static void release(const struct held *held) {
  if (!held->count) {
    return;
  }
  lock();
  for (int i = 0; i < held->count; i++) {
    if (held->blocks[i]->calls) {
      held->blocks[i]->calls--;
    }
  }
  unlock();
}

// All these functions take at most six integers or pointers, a to f, so one shape of wrapper serves.
#define WRAP(name, preparation)                                               \
  EXPORT word wrap_##name(word, word, word, word, word, word) __asm__(#name); \
  word wrap_##name(word a, word b, word c, word d, word e, word f) {          \
    struct held held;                                                         \
    held.count = 0;                                                           \
    preparation;                                                              \
    word result = NEXT_NAMED(wrap_##name, #name)(a, b, c, d, e, f);           \
    release(&held);                                                           \
    return result;                                                            \
  }

// What a call does with the memory at one of its arguments. NAMED is for a path, and FILLS for a small struct.
#define READS(start, length) hold(&held, start, length, READ)
#define WRITES(start, length) hold(&held, start, length, WRITE)
#define NAMED(start) hold_short(&held, start, READ)
#define FILLS(start) hold_short(&held, start, WRITE)

WRAP(read, WRITES(b, c))
WRAP(pread, WRITES(b, c))
WRAP(pread64, WRITES(b, c))
WRAP(__read_chk, WRITES(b, c))
WRAP(__pread_chk, WRITES(b, c))
WRAP(__pread64_chk, WRITES(b, c))
WRAP(write, READS(b, c))
WRAP(pwrite, READS(b, c))
WRAP(pwrite64, READS(b, c))
WRAP(fread, WRITES(a, b *c))
WRAP(fread_unlocked, WRITES(a, b *c))
WRAP(__fread_chk, WRITES(a, c *d))
WRAP(__fread_unlocked_chk, WRITES(a, c *d))
WRAP(fwrite, READS(a, b *c))
WRAP(fwrite_unlocked, READS(a, b *c))
WRAP(recv, WRITES(b, c))
WRAP(recvfrom, WRITES(b, c))
WRAP(__recv_chk, WRITES(b, c))
WRAP(__recvfrom_chk, WRITES(b, c))
WRAP(send, READS(b, c))
WRAP(sendto, READS(b, c))
WRAP(getrandom, WRITES(a, b))
WRAP(getentropy, WRITES(a, b))
WRAP(arc4random_buf, WRITES(a, b))
WRAP(getcwd, WRITES(a, b))
WRAP(readlink, NAMED(a); WRITES(b, c))
WRAP(mlock, READS(a, b))

WRAP(readv, hold_vectors(&held, b, c, WRITE))
WRAP(writev, hold_vectors(&held, b, c, READ))
WRAP(preadv, hold_vectors(&held, b, c, WRITE))
WRAP(pwritev, hold_vectors(&held, b, c, READ))
WRAP(preadv64, hold_vectors(&held, b, c, WRITE))
WRAP(pwritev64, hold_vectors(&held, b, c, READ))
WRAP(preadv2, hold_vectors(&held, b, c, WRITE))
WRAP(pwritev2, hold_vectors(&held, b, c, READ))
WRAP(preadv64v2, hold_vectors(&held, b, c, WRITE))
WRAP(pwritev64v2, hold_vectors(&held, b, c, READ))
WRAP(process_vm_readv, hold_vectors(&held, b, c, WRITE))
WRAP(process_vm_writev, hold_vectors(&held, b, c, READ))
WRAP(recvmsg, hold_message(&held, b, WRITE))
WRAP(sendmsg, hold_message(&held, b, READ))

WRAP(open, NAMED(a))
WRAP(open64, NAMED(a))
WRAP(__open_2, NAMED(a))
WRAP(__open64_2, NAMED(a))
WRAP(openat, NAMED(b))
WRAP(openat64, NAMED(b))
WRAP(creat, NAMED(a))
WRAP(creat64, NAMED(a))
WRAP(fopen, NAMED(a))
WRAP(fopen64, NAMED(a))
WRAP(freopen, NAMED(a))
WRAP(freopen64, NAMED(a))
WRAP(access, NAMED(a))
WRAP(mkdir, NAMED(a))
WRAP(mkdirat, NAMED(b))
WRAP(rmdir, NAMED(a))
WRAP(chdir, NAMED(a))
WRAP(chmod, NAMED(a))
WRAP(truncate, NAMED(a))
WRAP(truncate64, NAMED(a))
WRAP(opendir, NAMED(a))
WRAP(unlink, NAMED(a))
WRAP(unlinkat, NAMED(b))
WRAP(link, NAMED(a); NAMED(b))
WRAP(symlink, NAMED(a); NAMED(b))
WRAP(remove, NAMED(a))
WRAP(rename, NAMED(a); NAMED(b))
WRAP(system, NAMED(a))
WRAP(popen, NAMED(a))
WRAP(stat, NAMED(a); FILLS(b))
WRAP(stat64, NAMED(a); FILLS(b))
WRAP(lstat, NAMED(a); FILLS(b))
WRAP(lstat64, NAMED(a); FILLS(b))
WRAP(fstatat, NAMED(b); FILLS(c))
WRAP(fstatat64, NAMED(b); FILLS(c))
WRAP(fstat, FILLS(b))
WRAP(fstat64, FILLS(b))
WRAP(getrusage, FILLS(b))
WRAP(pipe, FILLS(a))

// The system uses these at times that no wrapper sees, so their blocks are never protected again.
#define KEEPS(start) pages_exempt(start, 1)

WRAP(pthread_mutex_lock, KEEPS(a))
WRAP(pthread_mutex_timedlock, KEEPS(a))
WRAP(pthread_barrier_wait, KEEPS(a))
WRAP(pthread_rwlock_rdlock, KEEPS(a))
WRAP(pthread_rwlock_wrlock, KEEPS(a))
WRAP(sem_wait, KEEPS(a))
WRAP(sem_timedwait, KEEPS(a))
WRAP(setvbuf, pages_exempt(b, b ? d : 0))
WRAP(setbuffer, pages_exempt(b, b ? c : 0))
WRAP(setbuf, pages_exempt(b, b ? 8 * KIB : 0))
WRAP(pthread_attr_setstack, pages_exempt(b, c))

static void exempt_signal_stack(const stack_t *stack) {
  if (stack && !stack->ss_flags) {
    pages_exempt((word)stack->ss_sp, stack->ss_size);
  }
}

// The first page of a coroutine's stack may be shared or a guard, so its block is found by the second.
static void exempt_context_stack(const ucontext_t *context) { KEEPS((word)context->uc_stack.ss_sp + page); }

static void exempt_transfer(const struct aiocb *request) { pages_exempt((word)request->aio_buf, request->aio_nbytes); }

WRAP(sigaltstack, exempt_signal_stack((void *)a))
WRAP(swapcontext, exempt_context_stack((void *)b))
WRAP(aio_read, exempt_transfer((void *)a))
WRAP(aio_write, exempt_transfer((void *)a))
WRAP(aio_read64, exempt_transfer((void *)a))
WRAP(aio_write64, exempt_transfer((void *)a))
