#include "base/arena.h"

#include "base/budget.h"
#include "base/poison.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Under AddressSanitizer every allocation is a block, whose guard and unused room are poisoned. */
#ifdef SHOAL_SANITIZE
#define SMALLEST_BLOCK 0
#define GUARD_WORDS 4
#else
#define SMALLEST_BLOCK (1 << 12)
#define GUARD_WORDS 0
#endif

enum {
    FIRST_PAGE = 1 << 10,
    LARGEST_PAGE = 1 << 16,
};

/* The word before any allocation holds its size, which tells a bumped one from a block. */
typedef struct Block {
    struct Block *next;
    struct Block **link;
    Arena *arena;
    size_t padding[4 - GUARD_WORDS]; /* So that the data of a mapped block begins a cache line. */
    size_t size;
    size_t guard[GUARD_WORDS];
} Block;

typedef struct Deferred {
    struct Deferred *next;
    void (*dispose)(void *);
    void *resource;
} Deferred;

struct Arena {
    Context *context;
    pthread_mutex_t lock;
    bool is_unshared;
    Arena *parent;
    Arena *children;
    Arena *next;
    Arena **link;
    Block *blocks;
    Deferred *deferred;
    char *free;
    size_t free_size;
    size_t page_size;
    size_t block_bytes;
    uint64_t allocations;
    atomic_size_t charged;
};

static void lock(Arena *arena) {
    if (!arena->is_unshared) {
        pthread_mutex_lock(&arena->lock);
    }
}

static void unlock(Arena *arena) {
    if (!arena->is_unshared) {
        pthread_mutex_unlock(&arena->lock);
    }
}

static void *refused(Context *context, size_t size) {
    fail(context, ERROR_LIMIT, "out of memory: the system refused rank %d another %zu MB",
         context->rank, (size_t)divide_up(size, 1 << 20));
    return NULL;
}

static bool is_mapped(size_t size) {
    return size >= HUGE_PAGE;
}

size_t arena_footprint(size_t size) {
    size += sizeof(Block);
    return is_mapped(size - sizeof(Block)) ? divide_up(size, HUGE_PAGE) * HUGE_PAGE : size;
}

/* Lets only the first `size` bytes of the data be touched. */
static void block_expose(Block *block, size_t size) {
    ASAN_POISON_MEMORY_REGION(block->guard, arena_footprint(block->size) - offsetof(Block, guard));
    ASAN_UNPOISON_MEMORY_REGION(block + 1, size);
}

static void block_link(Arena *arena, Block *block, size_t size) {
    *block = (Block){.next = arena->blocks, .link = &arena->blocks, .arena = arena, .size = size};
    block_expose(block, size);
    if (block->next) {
        block->next->link = &block->next;
    }
    arena->blocks = block;
    arena->block_bytes += arena_footprint(size);
}

static void block_unlink(Block *block) {
    block->arena->block_bytes -= arena_footprint(block->size);
    *block->link = block->next;
    if (block->next) {
        block->next->link = block->link;
    }
}

static Pages block_pages(Block *block) {
    return (Pages){(char *)block, arena_footprint(block->size)};
}

/* Grows `pages` to `size` bytes, and charges the budget for those beyond the first `charged`. */
static bool grow_pages(Context *context, Pages *pages, size_t charged, size_t size) {
    TRY(budget_charge(context, size - charged));
    if (!pages_resize(pages, size)) {
        budget_credit(context, size - charged, false);
        return refused(context, size);
    }
    return true;
}

/* Maps a block, reusing spare pages. Sets `*stale` to how many of its first bytes may not be
 * zero. */
static Block *block_map(Context *context, size_t whole, size_t *stale) {
    Pages pages = spares_take(&context->process->memory.spares, whole);
    *stale = pages.size;
    if (!grow_pages(context, &pages, 0, whole)) {
        budget_retire(context, pages, 0);
        return NULL;
    }
    return (Block *)pages.start;
}

static Block *block_from_heap(Context *context, size_t whole) {
    if (!budget_charge(context, whole)) {
        return NULL;
    }
    Block *block = malloc(whole);
    if (!block) {
        budget_credit(context, whole, false);
        return refused(context, whole);
    }
    return block;
}

static void *block_open(Arena *arena, size_t size, size_t *stale) {
    size_t whole = arena_footprint(size);
    Block *block = is_mapped(size) ? block_map(arena->context, whole, stale)
                                   : block_from_heap(arena->context, whole);
    if (!block) {
        return NULL;
    }
    block_link(arena, block, size);
    return block + 1;
}

static void block_free(Block *block) {
    Context *context = block->arena->context;
    Pages pages = block_pages(block);
    if (is_mapped(block->size)) {
        budget_retire(context, pages, pages.size);
    } else {
        budget_credit(context, pages.size, true);
        free(block);
    }
}

static void *block_remap(Arena *arena, Block *block, size_t size) {
    Pages pages = block_pages(block);
    size_t whole = arena_footprint(size);
    size_t kept = block->size;
    ASAN_UNPOISON_MEMORY_REGION(pages.start, pages.size);
    block_unlink(block);
    if (whole <= pages.size) {
        budget_retire(arena->context, (Pages){pages.start + whole, pages.size - whole},
                      pages.size - whole);
    }
    bool resized = whole <= pages.size || grow_pages(arena->context, &pages, pages.size, whole);
    block = (Block *)pages.start;
    block_link(arena, block, resized ? size : kept);
    return resized ? block + 1 : NULL;
}

static void *bump(Arena *arena, size_t size) {
    size_t whole = sizeof(size_t) + divide_up(size, 8) * 8;
    if (whole > arena->free_size) {
        size_t page_size = LARGER(arena->page_size, whole);
        char *page = block_open(arena, page_size, &(size_t){0});
        if (!page) {
            return NULL;
        }
        arena->free = page;
        arena->free_size = page_size;
        arena->page_size = SMALLER(page_size * 2, LARGEST_PAGE);
    }
    size_t *header = (size_t *)arena->free;
    *header = size;
    arena->free += whole;
    arena->free_size -= whole;
    return header + 1;
}

static size_t size_of(const void *memory) {
    return ((const size_t *)memory)[-1 - GUARD_WORDS];
}

static bool is_block(size_t size) {
    return size + 1 > SMALLEST_BLOCK;
}

static bool total_size(Arena *arena, size_t count, size_t size, size_t *total) {
    if (__builtin_mul_overflow(count, size, total) || *total > SIZE_MAX / 4) {
        return fail(arena->context, ERROR_LIMIT, "out of memory: %zu items are too many", count);
    }
    return true;
}

Arena *arena_open(Context *context) {
    Arena *arena = malloc(sizeof *arena);
    if (!arena) {
        return refused(context, sizeof *arena);
    }
    *arena =
        (Arena){.context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .page_size = FIRST_PAGE};
    return arena;
}

Arena *arena_child(Arena *parent) {
    Arena *arena = arena_open(parent->context);
    if (arena) {
        arena_move(arena, parent);
    }
    return arena;
}

Arena *arena_unshared(Arena *parent) {
    Arena *arena = arena_child(parent);
    if (arena) {
        arena->is_unshared = true;
    }
    return arena;
}

static void leave_parent(Arena *arena) {
    if (arena->parent) {
        lock(arena->parent);
        *arena->link = arena->next;
        if (arena->next) {
            arena->next->link = arena->link;
        }
        unlock(arena->parent);
    }
}

void arena_move(Arena *arena, Arena *parent) {
    leave_parent(arena);
    arena->parent = parent;
    if (!parent) {
        return;
    }
    lock(parent);
    arena->next = parent->children;
    arena->link = &parent->children;
    if (arena->next) {
        arena->next->link = &arena->next;
    }
    parent->children = arena;
    unlock(parent);
}

void arena_clear(Arena *arena) {
    for (Arena *child = arena->children, *next; child; child = next) {
        next = child->next;
        arena_close(child);
    }
    for (Deferred *deferred = arena->deferred; deferred; deferred = deferred->next) {
        deferred->dispose(deferred->resource);
    }
    for (Block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        block_free(block);
    }
    if (arena->charged) {
        budget_credit(arena->context, atomic_exchange(&arena->charged, 0), false);
    }
    arena->deferred = NULL;
    arena->blocks = NULL;
    arena->block_bytes = 0;
    arena->free_size = 0;
}

void arena_close(Arena *arena) {
    if (arena) {
        arena_clear(arena);
        leave_parent(arena);
        free(arena);
    }
}

ArenaMark arena_mark(const Arena *arena) {
    return arena->is_unshared ? (ArenaMark){arena->free, arena->free_size} : (ArenaMark){0};
}

void arena_rewind(Arena *arena, ArenaMark mark) {
    if (mark.free_size && mark.free + mark.free_size == arena->free + arena->free_size) {
        arena->free = mark.free;
        arena->free_size = mark.free_size;
    }
}

ArenaUsage arena_usage(const Arena *arena) {
    ArenaUsage usage = {arena->block_bytes + arena->charged, arena->allocations};
    for (const Arena *child = arena->children; child; child = child->next) {
        ArenaUsage below = arena_usage(child);
        usage.bytes += below.bytes;
        usage.allocations += below.allocations;
    }
    return usage;
}

Context *arena_context(const Arena *arena) {
    return arena->context;
}

static void *allocate(Arena *arena, size_t count, size_t size, bool zeroed) {
    size_t total;
    if (!total_size(arena, count, size, &total)) {
        return NULL;
    }
    size_t stale = total;
    lock(arena);
    void *memory = is_block(total) ? block_open(arena, total, &stale) : bump(arena, total);
    arena->allocations++;
    unlock(arena);
    if (memory && zeroed) {
        memset(memory, 0, SMALLER(stale, total));
    }
    return memory;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    return allocate(arena, count, size, false);
}

void *arena_zeroed(Arena *arena, size_t count, size_t size) {
    return allocate(arena, count, size, true);
}

void *arena_resize(Arena *arena, void *memory, size_t count, size_t size) {
    size_t total;
    if (!total_size(arena, count, size, &total)) {
        return NULL;
    }
    if (memory && is_mapped(size_of(memory)) && is_mapped(total)) {
        lock(arena);
        void *moved = block_remap(arena, (Block *)memory - 1, total);
        unlock(arena);
        return moved;
    }
    void *moved = arena_allocate(arena, count, size);
    if (moved && memory) {
        memcpy(moved, memory, SMALLER(size_of(memory), total));
        arena_release(memory);
    }
    return moved;
}

void arena_release(const void *memory) {
    if (memory && is_block(size_of(memory))) {
        Block *block = (Block *)memory - 1;
        lock(block->arena);
        block_unlink(block);
        unlock(block->arena);
        block_free(block);
    }
}

char *arena_copy(Arena *arena, Text text) {
    char *copy = arena_allocate(arena, text.length + 1, 1);
    if (copy) {
        if (text.length) {
            memcpy(copy, text.data, text.length);
        }
        copy[text.length] = '\0';
    }
    return copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = arena_allocate(arena, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

bool arena_defer(Arena *arena, void (*dispose)(void *), void *resource) {
    Deferred *deferred;
    if (!ALLOCATE(arena, deferred, 1)) {
        dispose(resource);
        return false;
    }
    lock(arena);
    *deferred = (Deferred){arena->deferred, dispose, resource};
    arena->deferred = deferred;
    unlock(arena);
    return true;
}

bool arena_charge(Arena *arena, size_t size) {
    TRY(budget_charge(arena->context, size));
    arena->charged += size;
    return true;
}
