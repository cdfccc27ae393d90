#include "base/atomic_file.h"
#include "base/file.h"
#include "tests/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool syncs_fail;

/* Stands in for the C library's, which a file calls in the background. */
int fdatasync(int descriptor) {
    (void)descriptor;
    errno = ENOSPC;
    return syncs_fail ? -1 : 0;
}

static bool is_first_rank(void) {
    return unit_context()->rank == 0;
}

/* Rank 0 alone looks at the files, and the others wait here for it. */
static void meet(void) {
    require(cluster_agree(unit_context()));
}

static void prepare_old_file(Arena *arena) {
    if (is_first_rank()) {
        path_remove("out");
        require(folder_make(unit_context(), "out"));
        require(file_replace(arena, "out/file", text_of("old"), false));
    }
    meet();
}

static void expect_file(Arena *arena, const char *content, size_t names_in_folder) {
    meet();
    if (is_first_rank()) {
        Text bytes;
        const char **paths;
        size_t count;
        require(file_read_whole(arena, "out/file", &bytes));
        require(folder_list(arena, "out", &paths, &count));
        expect_text(bytes, content);
        assert_int_equal(count, names_in_folder);
    }
    meet();
}

/* Appends two rounds, to which rank 1 adds nothing, and returns what they come to. */
static const char *append_rounds(Arena *arena, AtomicFile *atomic_file) {
    Buffer whole = {arena};
    for (int round = 0; round < 2; round++) {
        for (int rank = 0; rank < unit_context()->ranks; rank++) {
            size_t start = whole.count;
            require(rank == 1 || buffer_format(&whole, "%*d,%d\n", 50 * rank, round, rank));
            if (rank == unit_context()->rank) {
                require(atomic_file_append(atomic_file, text_from(buffer_text(&whole), start)));
            }
        }
    }
    return arena_copy(arena, buffer_text(&whole));
}

static void the_file_changes_only_when_published(void **state) {
    prepare_old_file(*state);
    AtomicFile *atomic_file = atomic_file_open(*state, "out/file");
    require(atomic_file);
    const char *whole = append_rounds(*state, atomic_file);
    expect_file(*state, "old", 2);
    require(atomic_file_publish(atomic_file));
    expect_file(*state, whole, 1);
}

static void a_failure_on_one_rank_leaves_nothing_behind(void **state) {
    prepare_old_file(*state);
    Context *context = unit_context();
    AtomicFile *atomic_file = atomic_file_open(*state, "out/file");
    require(atomic_file);
    append_rounds(*state, atomic_file);
    if (context->rank == context->ranks - 1) {
        fail_at(context, ERROR_INVALID, 0, "a late fault");
    }
    assert_false(atomic_file_publish(atomic_file));
    expect_error(ERROR_INVALID, "a late fault");
    arena_clear(*state);
    expect_file(*state, "old", 1);
}

static void a_deferred_write_that_fails_keeps_the_file_from_appearing(void **state) {
    prepare_old_file(*state);
    Context *context = unit_context();
    AtomicFile *atomic_file = atomic_file_open(*state, "out/file");
    require(atomic_file && atomic_file_append_later(atomic_file, text_of("lost")));

    if (context->rank == context->ranks - 1) {
        struct rlimit usual;
        require(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
        require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, usual.rlim_max}) == 0);
        bool written = atomic_file_write_pending(atomic_file);
        require(setrlimit(RLIMIT_FSIZE, &usual) == 0);
        assert_false(written);
    }
    assert_false(cluster_agree(context));
    expect_error(ERROR_IO, "cannot write out/file: ");

    append_rounds(*state, atomic_file); /* As a later statement does. */
    assert_false(atomic_file_publish(atomic_file));
    assert_false(cluster_agree(context));
    expect_error(ERROR_IO, "out/file was not written in full");
    arena_clear(*state);
    expect_file(*state, "old", 1);
}

/* The last rank appends enough to start a sync in the background. */
static bool publish_long_file(Arena *arena) {
    static char zeros[4 << 20];
    bool is_last = unit_context()->rank == unit_context()->ranks - 1;
    AtomicFile *atomic_file = atomic_file_open(arena, "out/file");
    return atomic_file && atomic_file_append(atomic_file, (Text){zeros, is_last * sizeof zeros}) &&
           atomic_file_publish(atomic_file);
}

static void a_failed_background_sync_keeps_the_file_from_appearing(void **state) {
    prepare_old_file(*state);
    syncs_fail = true;
    bool published = publish_long_file(*state);
    syncs_fail = false;
    assert_false(published);
    assert_false(cluster_agree(unit_context()));
    expect_error(ERROR_IO, "No space left");
    arena_clear(*state);
    expect_file(*state, "old", 1);
}

static void a_forked_child_syncs_as_its_parent_did(void **state) {
    prepare_old_file(*state);
    require(publish_long_file(*state));
    if (unit_context()->ranks > 1) {
        return; /* The child of a rank cannot communicate. */
    }
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        _exit(!publish_long_file(*state));
    }
    int status;
    require(waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
}

static void a_link_stays_a_link_and_the_file_keeps_its_mode(void **state) {
    prepare_old_file(*state);
    umask(022);
    require(!is_first_rank() || (symlink("file", "out/link") == 0 && chmod("out/file", 0660) == 0));
    AtomicFile *atomic_file = atomic_file_open(*state, "out/link");
    require(atomic_file);
    const char *whole = append_rounds(*state, atomic_file);
    require(atomic_file_publish(atomic_file));

    struct stat status;
    require(stat("out/file", &status) == 0);
    assert_int_equal(status.st_mode & 0777, 0660);
    expect_file(*state, whole, 2);
}

static void a_pipe_is_written_in_place(void **state) {
    prepare_old_file(*state);
    File *reader = NULL;
    if (is_first_rank()) {
        require(mkfifo("out/pipe", 0600) == 0);
        require(reader = file_open(*state, "out/pipe", O_RDONLY | O_NONBLOCK));
    }
    AtomicFile *atomic_file = atomic_file_open(*state, "out/pipe");
    require(atomic_file);
    const char *whole = append_rounds(*state, atomic_file);
    require(atomic_file_publish(atomic_file));
    if (reader) {
        char data[4096];
        size_t size;
        require(file_read_some(reader, data, sizeof data, &size));
        expect_text((Text){data, size}, whole);
    }
}

static void an_unwritable_path_fails_on_opening(void **state) {
    prepare_old_file(*state);
    const char *const paths[] = {"missing/file", "out", "out/file/inner", ""};
    for (size_t i = 0; i < LENGTH(paths); i++) {
        assert_null(atomic_file_open(*state, paths[i]));
        assert_false(cluster_agree(unit_context()));
        expect_error(ERROR_IO, arena_format(*state, "cannot write %s: ", paths[i]));
    }
    expect_file(*state, "old", 1);
}

UNIT_MAIN(UNIT(the_file_changes_only_when_published),
          UNIT(a_failure_on_one_rank_leaves_nothing_behind),
          UNIT(a_deferred_write_that_fails_keeps_the_file_from_appearing),
          UNIT(a_failed_background_sync_keeps_the_file_from_appearing),
          UNIT(a_forked_child_syncs_as_its_parent_did),
          UNIT(a_link_stays_a_link_and_the_file_keeps_its_mode), UNIT(a_pipe_is_written_in_place),
          UNIT(an_unwritable_path_fails_on_opening))
