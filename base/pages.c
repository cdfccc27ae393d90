#include "base/pages.h"

#include "base/poison.h"

#include <sys/mman.h>

/* Huge pages need aligned addresses, which mmap does not promise: map more, and trim. */
static char *map_aligned(size_t size) {
    char *start =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    size_t before = -(uintptr_t)start % HUGE_PAGE;
    if (before) {
        munmap(start, before);
    }
    munmap(start + before + size, HUGE_PAGE - before);
    madvise(start + before, size, MADV_HUGEPAGE);
    return start + before;
}

/* Unmaps all but the first `size` bytes. AddressSanitizer's poison is removed first, since it would
 * outlast the mapping. */
static void cut(Pages *pages, size_t size) {
    if (size < pages->size) {
        ASAN_UNPOISON_MEMORY_REGION(pages->start + size, pages->size - size);
        munmap(pages->start + size, pages->size - size);
        pages->size = size;
    }
}

/* A run grows by moving page tables instead of bytes. */
bool pages_resize(Pages *pages, size_t size) {
    if (size <= pages->size) {
        cut(pages, size);
        return true;
    }
    Pages moved = {map_aligned(size), size};
    TRY(moved.start);
    ASAN_UNPOISON_MEMORY_REGION(pages->start, pages->size);
    if (pages->start && mremap(pages->start, pages->size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                               moved.start) != moved.start) {
        cut(&moved, 0);
        return false;
    }
    *pages = moved;
    return true;
}

/* The caller of insert and extract holds the lock. If there are too many runs, the smallest is
 * unmapped. */
static void insert(Spares *spares, Pages pages) {
    spares->size += pages.size;
    for (size_t i = 0; i < spares->count; i++) {
        if (spares->runs[i].size < pages.size) {
            Pages smaller = spares->runs[i];
            spares->runs[i] = pages;
            pages = smaller;
        }
    }
    if (pages.size && spares->count < MOST_SPARES) {
        spares->runs[spares->count++] = pages;
    } else {
        spares->size -= pages.size;
        cut(&pages, 0);
    }
}

static Pages extract(Spares *spares, size_t index) {
    Pages pages = spares->runs[index];
    for (spares->count--; index < spares->count; index++) {
        spares->runs[index] = spares->runs[index + 1];
    }
    spares->size -= pages.size;
    return pages;
}

Pages spares_take(Spares *spares, size_t size) {
    pthread_mutex_lock(&spares->lock);
    size_t best = 0;
    while (best + 1 < spares->count && spares->runs[best + 1].size >= size) {
        best++;
    }
    Pages pages = spares->count ? extract(spares, best) : (Pages){0};
    if (pages.size > size) {
        insert(spares, (Pages){pages.start + size, pages.size - size});
        pages.size = size;
    }
    pthread_mutex_unlock(&spares->lock);
    ASAN_UNPOISON_MEMORY_REGION(pages.start, pages.size);
    return pages;
}

void spares_add(Spares *spares, Pages pages) {
    ASAN_POISON_MEMORY_REGION(pages.start, pages.size);
    pthread_mutex_lock(&spares->lock);
    insert(spares, pages);
    pthread_mutex_unlock(&spares->lock);
}

void spares_trim(Spares *spares, size_t size) {
    if (spares->size <= size) {
        return;
    }
    size -= size % HUGE_PAGE;
    pthread_mutex_lock(&spares->lock);
    while (spares->size > size) {
        Pages smallest = extract(spares, spares->count - 1);
        cut(&smallest, size - SMALLER(size, (size_t)spares->size));
        insert(spares, smallest);
    }
    pthread_mutex_unlock(&spares->lock);
}
