#include "server/credentials.h"

#include "base/atomic_file.h"
#include "base/file.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    SALT_BYTES = 16,
    HASH_BYTES = 32,
    MOST_MEMORY = 1 << 30,

    /* The parameters of scrypt: three passes over 32 MB. */
    COST = 1 << 15,
    BLOCK_SIZE = 8,
    PARALLELISM = 3,
};

typedef struct Account {
    Text user;
    Text line;
    uint32_t cost;
    uint32_t block_size;
    uint32_t parallelism;
    uint8_t salt[SALT_BYTES];
    uint8_t hash[HASH_BYTES];

    /* An HMAC of the password, cached once it has been accepted, since HTTP sends it with each
     * request. */
    bool is_cached;
    uint8_t cached_hmac[HASH_BYTES];
} Account;

struct Credentials {
    VECTOR(Account) accounts;
    uint8_t secret[HASH_BYTES]; /* The key of the cached HMACs. */
};

/* With a NULL `hash`, it only checks the parameters. */
static bool hash_by_scrypt(const Account *account, Text password, uint8_t *hash) {
    return EVP_PBE_scrypt(password.data, password.length, account->salt, SALT_BYTES, account->cost,
                          account->block_size, account->parallelism, MOST_MEMORY, hash, HASH_BYTES);
}

static bool hash_by_hmac(const Credentials *credentials, Text password, uint8_t *hash) {
    return HMAC(EVP_sha256(), credentials->secret, HASH_BYTES, (const uint8_t *)password.data,
                password.length, hash, NULL);
}

static bool draw(Context *context, uint8_t *bytes, int size) {
    return RAND_bytes(bytes, size) == 1 || fail(context, ERROR_IO, "OpenSSL has no random numbers");
}

static bool from_hexadecimal(const char *text, uint8_t *bytes, size_t size) {
    size_t length;
    return OPENSSL_hexstr2buf_ex(bytes, size, &length, text, '\0') && length == size;
}

static bool parse_account(const char *line, Account *account) {
    char salt[2 * SALT_BYTES + 1];
    char hash[2 * HASH_BYTES + 1];
    int length = 0;
    *account = (Account){{line, strcspn(line, ":")}, text_of(line)};
    const char *rest = line + account->user.length;
    return sscanf(rest, ":scrypt:%9" SCNu32 ":%9" SCNu32 ":%9" SCNu32 ":%32[^:]:%64s%n",
                  &account->cost, &account->block_size, &account->parallelism, salt, hash,
                  &length) == 5 &&
           !rest[length] && from_hexadecimal(salt, account->salt, SALT_BYTES) &&
           from_hexadecimal(hash, account->hash, HASH_BYTES) &&
           hash_by_scrypt(account, text_of(""), NULL);
}

static bool parse_accounts(Arena *arena, const char *path, Text text, Credentials *credentials) {
    for (size_t number = 1; text.length; number++) {
        const char *end = memchr(text.data, '\n', text.length);
        Text line = {text.data, end ? (size_t)(end + 1 - text.data) : text.length};
        text = text_from(text, line.length);
        const char *kept;
        Account account;
        TRY(kept = arena_copy(arena, text_trim(line)));
        TRY(!*kept || parse_account(kept, &account) ||
            fail(arena_context(arena), ERROR_INVALID,
                 "%s:%zu: expected a user and a hash, as `shoal password` writes them", path,
                 number));
        TRY(!*kept || VECTOR_PUSH(arena, &credentials->accounts, account));
    }
    return true;
}

Credentials *credentials_read(Arena *arena, const char *path) {
    Context *context = arena_context(arena);
    Credentials *credentials;
    Text text;
    bool read =
        ALLOCATE_ZEROED(arena, credentials, 1) && file_read_whole(arena, path, &text) &&
        parse_accounts(arena, path, text, credentials) &&
        draw(context, credentials->secret, HASH_BYTES) &&
        (credentials->accounts.count ||
         fail(context, ERROR_INVALID, "%s lists no user; add one with `shoal password`", path));
    return read ? credentials : NULL;
}

static Account *find_account(Credentials *credentials, Text user) {
    VECTOR_EACH(account, &credentials->accounts) {
        if (text_equal(account->user, user)) {
            return account;
        }
    }
    return NULL;
}

bool credentials_check(Credentials *credentials, Text user, Text password) {
    Account *account = find_account(credentials, user);
    uint8_t quick[HASH_BYTES];
    uint8_t slow[HASH_BYTES];
    TRY(hash_by_hmac(credentials, password, quick));
    if (account && account->is_cached &&
        CRYPTO_memcmp(quick, account->cached_hmac, HASH_BYTES) == 0) {
        return true;
    }
    TRY(hash_by_scrypt(account ? account : credentials->accounts.items, password, slow) &&
        account && CRYPTO_memcmp(slow, account->hash, HASH_BYTES) == 0);
    memcpy(account->cached_hmac, quick, HASH_BYTES);
    account->is_cached = true;
    return true;
}

static bool add_hexadecimal(Buffer *text, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        TRY(buffer_format(text, i ? "%02x" : ":%02x", bytes[i]));
    }
    return true;
}

static bool add_account(Buffer *text, const char *user, Text password) {
    Context *context = arena_context(text->arena);
    Account account = {.cost = COST, BLOCK_SIZE, PARALLELISM};
    return draw(context, account.salt, SALT_BYTES) &&
           (hash_by_scrypt(&account, password, account.hash) ||
            fail(context, ERROR_LIMIT, "OpenSSL could not hash the password")) &&
           buffer_format(text, "%s:scrypt:%d:%d:%d", user, COST, BLOCK_SIZE, PARALLELISM) &&
           add_hexadecimal(text, account.salt, SALT_BYTES) &&
           add_hexadecimal(text, account.hash, HASH_BYTES) && buffer_add_byte(text, '\n');
}

static bool is_user(Text user) {
    for (size_t i = 0; i < user.length; i++) {
        TRY(user.data[i] != ':' && !iscntrl((unsigned char)user.data[i]));
    }
    return user.length && user.length <= LONGEST_USER && text_trim(user).length == user.length;
}

bool credentials_set(Arena *arena, const char *path, const char *user, Text password) {
    Credentials former = {0};
    Text bytes;
    TRY(is_user(text_of(user)) ||
        fail(arena_context(arena), ERROR_SYNTAX, "a user's name must be short, and have no colon"));
    TRY(file_read_if_any(arena, path, &bytes) && parse_accounts(arena, path, bytes, &former));

    Buffer text = {arena};
    VECTOR_EACH(account, &former.accounts) {
        TRY(text_is(account->user, user) ||
            (buffer_add_text(&text, account->line) && buffer_add_byte(&text, '\n')));
    }
    TRY(add_account(&text, user, password));

    mode_t mask = umask(S_IRWXG | S_IRWXO);
    AtomicFile *file = atomic_file_open(arena, path);
    umask(mask);
    return file && atomic_file_append(file, buffer_text(&text)) && atomic_file_publish(file);
}
