// The table of blocks. Every function here but block_owning_page needs the lock.
#include "shim.h"

struct block *blocks[MAX_BLOCKS];
int block_count, used_count;

static struct block storage[MAX_BLOCKS];

// A two-level table from each 4 KiB of the address space to its block's number, from 1.
enum {
  UNIT_BITS = 12,
  LEAF_BITS = 18,
  ADDRESS_BITS = 48
};
static uint16_t *leaves[1 << (ADDRESS_BITS - LEAF_BITS - UNIT_BITS)];

// Records the owner of some pages, or that they have none.
static void assign(word low, word high, const struct block *owner) {
  for (word unit = low >> UNIT_BITS; unit < high >> UNIT_BITS; unit++) {
    leaves[unit >> LEAF_BITS][unit % (1 << LEAF_BITS)] = owner ? owner - storage + 1 : 0;
  }
}

// Allocates the part of the table for some addresses, and returns false if it cannot.
static bool make_leaves(word low, word high) {
  if (high >> ADDRESS_BITS) {
    return false;
  }
  for (word i = low >> (UNIT_BITS + LEAF_BITS); i <= high >> (UNIT_BITS + LEAF_BITS); i++) {
    if (!leaves[i]) {
      leaves[i] = new_pages(sizeof(uint16_t) << LEAF_BITS);
    }
    if (!leaves[i]) {
      return false;
    }
  }
  return true;
}

struct block *block_owning_page(word address) {
  if (address >> ADDRESS_BITS) {
    return NULL;
  }
  const uint16_t *leaf = leaves[address >> (UNIT_BITS + LEAF_BITS)];
  int number = leaf ? leaf[(address >> UNIT_BITS) % (1 << LEAF_BITS)] : 0;
  return number ? &storage[number - 1] : NULL;
}

struct block *block_at(word address) {
  struct block *b = block_owning_page(address);
  if (b) {
    return b;
  }
  // A variable may begin or end in a page that it shares.
  for (int i = 0; i < block_count; i++) {
    if (blocks[i]->start <= address && address < blocks[i]->end) {
      return blocks[i];
    }
  }
  return NULL;
}

// Returns null if the table is full.
struct block *block_add(word start, word end, enum memory memory, bool padded) {
  if (block_count == MAX_BLOCKS || !make_leaves(start, end + page)) {
    return NULL;
  }
  // Removed blocks wait behind the live ones.
  if (!blocks[block_count]) {
    blocks[block_count] = &storage[block_count];
  }
  struct block *b = blocks[block_count];
  *b = (struct block){.start = start, .end = end, .memory = memory, .padded = padded, .position = block_count};
  block_count++;
  b->low = round_up(start, page);
  b->high = padded ? round_up(end, page) : round_down(end, page);
  if (b->high <= b->low) {
    // It has no page of its own.
    b->low = end;
    b->high = end;
  }
  assign(b->low, b->high, b);
  return b;
}

// Grows a block in place, for realloc.
void block_extend(struct block *b, word end) {
  word high = round_up(end, page);
  pages_unprotect(b);
  if (!make_leaves(b->start, high)) {
    return;
  }
  assign(b->high, high, b);
  b->end = end;
  b->high = high;
}

// Swaps a block with the one at a position of the list.
static void move(struct block *b, int position) {
  struct block *other = blocks[position];
  other->position = b->position;
  blocks[other->position] = other;
  b->position = position;
  blocks[position] = b;
}

void block_log(const struct block *b) {
  enum {
    FIXED_WORDS = 8
  };
  word guarded_end = b->guarded ? b->high : b->low;
  enum memory memory = b->served_as == HEAP ? b->memory : b->served_as;
  word words[FIXED_WORDS + MAX_FRAMES] = {b->start, b->end - b->start, memory,  b->granule,
                                          b->low,   guarded_end,       b->born, b->fresh && b->zeroed};
  size_t count = FIXED_WORDS;
  for (int i = 0; i < MAX_FRAMES && b->frames[i]; i++) {
    words[count++] = b->frames[i];
  }
  log_record(BLOCK, words, count, NULL);
}

// Small objects hold file names and the like, which system calls read, unless they hold results. A small
// array on the stack could be stepped over by a later frame, with its pages still protected.
static bool can_guard(const struct block *b) {
  if (b->exempt || b->guessed) {
    return false;
  }
  if (b->memory == STACK) {
    return b->high - b->low >= 32 * KIB;
  }
  bool is_data = b->memory == DEVICE || b->is_of_cuda || b->holds_results || b->end - b->start >= SMALL_BLOCK;
  return b->high > b->low && is_data;
}

// Notes that the device uses a block. The log learns of it only now, with what the host has written so far.
void block_use(struct block *b) {
  if (b->used) {
    return;
  }
  b->used = true;
  b->guarded = can_guard(b);
  move(b, used_count++);
  heap_count_use(b);
  // A short block still gets some 16 granules.
  b->granule = granule;
  while (b->granule > page && b->granule * 16 > b->high - b->low) {
    b->granule /= 2;
  }
  if (b->memory == DEVICE) {
    return; // The log knows it by the construct that made it.
  }
  block_log(b);
  pointers_wanted |= b->memory == HEAP;
  if (b->fresh) {
    pages_report_resident(b);
  } else {
    // The language gives these a value, whatever the program has done.
    bool is_initialized = b->zeroed || b->memory == STATIC;
    LOG(TOUCH, NULL, b->start, b->end - b->start, WRITE | UNSEEN | (is_initialized ? INITIAL : 0));
  }
}

void block_remove(struct block *b) {
  if (b->used) {
    pages_report(b, 0);
    if (b->memory == HEAP || b->served_as == DEVICE) {
      LOG(FREE, NULL, b->start);
    }
    move(b, --used_count);
  }
  pages_unprotect(b);
  assign(b->low, b->high, NULL);
  move(b, --block_count);
}

// A child of fork starts a log of its own, which knows none of the blocks yet.
void blocks_forget_uses(void) {
  used_count = 0;
  for (int i = block_count - 1; i >= 0; i--) {
    struct block *b = blocks[i];
    pages_unprotect(b);
    b->used = false;
    b->guarded = false;
    b->named = false;
    b->calls = 0;
    b->born = 0;
    if (b->memory == STACK) {
      block_remove(b);
    }
  }
}
