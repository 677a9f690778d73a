/* The resident server's client: client NAME PYTHON ARGUMENT...
 *
 * It sends the event on standard input to the server whose socket is NAME, logs the answer and prints it. On any
 * doubt it becomes PYTHON, which judges the call in one process (../oneshot.py). It decides nothing itself.
 * `cmdguard install` compiles it, and later releases must go on serving it. protocol.py describes the messages.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 500,     /* A server at work says so five times as often. */
    GIVE_UP_MS = 5500,     /* One process then has the rest of the hook's time. */
    INPUT_PAUSE_MS = 200,  /* A slower or larger event is left to the one process, which has the real limits. */
    MAX_EVENT = 16 << 20,  /* The end of a call brings all of its output. */
    MAX_MESSAGE = 4 << 20,
    WORKING = '.',
    ANSWER = '=',
};
enum { STATUS, STDOUT, STDERR, LOG_PATH, LOG_LINE, ANSWER_FIELDS };

typedef struct {
    char *bytes;
    size_t size;
} Span;

extern char **environ;
static char event_bytes[MAX_EVENT], message_bytes[MAX_MESSAGE];
static char folder[PATH_MAX], ticket[64];
static Span event = {event_bytes, 0}, message = {message_bytes, 0};
static struct timespec began;

static long elapsed_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec - began.tv_sec) * 1000 + (now.tv_nsec - began.tv_nsec) / 1000000;
}

static bool write_all(int descriptor, Span span) {
    while (span.size) {
        ssize_t written = write(descriptor, span.bytes, span.size);
        if (written <= 0) return false;
        span.bytes += written, span.size -= written;
    }
    return true;
}

/* The way to the server */

static bool find_folder(void) {
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    int size = 0;
    if (state && *state == '/')
        size = snprintf(folder, sizeof folder, "%s/cmdguard/resident-v1", state);
    else if (home && *home == '/')
        size = snprintf(folder, sizeof folder, "%s/.local/state/cmdguard/resident-v1", home);
    if (size <= 0 || size >= (int)sizeof folder) *folder = 0;
    return *folder;
}

static bool is_private(int descriptor) {
    struct stat status;
    return !fstat(descriptor, &status) && status.st_uid == geteuid() && !(status.st_mode & 077);
}

static bool peer_is_this_user(int server) {
#ifdef __linux__
    struct ucred peer;
    socklen_t size = sizeof peer;
    return !getsockopt(server, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
#else
    uid_t user;
    gid_t group;
    return !getpeereid(server, &user, &group) && user == geteuid();
#endif
}

/* Connects from inside the folder: so it is the one that was checked, and its path may have any length. */
static int connect_to(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval patience = {0, PATIENCE_MS * 1000};
    int here = open(".", O_RDONLY | O_CLOEXEC);
    int there = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (here < 0 || there < 0 || !is_private(there)) return -1;
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    if (server < 0 || setsockopt(server, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) ||
        setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) || fchdir(there))
        return -1;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
    bool connected = !connect(server, (struct sockaddr *)&address, sizeof address);
    if (fchdir(here)) exit(1); /* The registered command blocks. */
    if (connected && peer_is_this_user(server)) return server;
    close(server);
    return -1;
}

/* The request */

static bool read_event(void) {
    struct pollfd input = {.fd = 0, .events = POLLIN};
    while (event.size < MAX_EVENT && elapsed_ms() < PATIENCE_MS && poll(&input, 1, INPUT_PAUSE_MS) > 0) {
        ssize_t size = read(0, event.bytes + event.size, MAX_EVENT - event.size);
        if (size <= 0) return size == 0;
        event.size += size;
    }
    return false;
}

static bool add(const void *bytes, size_t size) {
    if (size > MAX_MESSAGE - message.size) return false;
    memcpy(message.bytes + message.size, bytes, size);
    message.size += size;
    return true;
}

static bool add_size(uint32_t size) { return add(&size, sizeof size); }

static bool add_text(const char *text) { return add_size(strlen(text)) && add(text, strlen(text)); }

static bool add_environment(void) {
    size_t size = 0;
    for (char **variable = environ; *variable; variable++) size += strlen(*variable) + 1;
    bool fits = add_size(size);
    for (char **variable = environ; *variable; variable++) fits = fits && add(*variable, strlen(*variable) + 1);
    return fits;
}

/* In a container that shares the home folder, the same path names another file. */
static bool add_view(void) {
    struct stat root, mounts;
    char view[64];
    if (stat("/", &root)) return false;
    if (stat("/proc/self/ns/mnt", &mounts)) mounts.st_ino = 0;
    snprintf(view, sizeof view, "%llu %llu", (unsigned long long)root.st_ino, (unsigned long long)mounts.st_ino);
    return add_text(view);
}

/* All but the event's bytes, which follow it. */
static bool build_request(void) {
    char cwd[PATH_MAX], mask_text[16];
    mode_t mask = umask(0);
    umask(mask);
    snprintf(mask_text, sizeof mask_text, "%u", (unsigned)mask);
    return getcwd(cwd, sizeof cwd) && add_text("call-v1") && add_view() && add_text(ticket) &&
           add_text(mask_text) && add_text(cwd) && add_environment() && add_size(event.size);
}

/* The answer */

static bool parse_answer(Span rest, Span fields[]) {
    while (rest.size && *rest.bytes == WORKING) rest.bytes++, rest.size--;
    if (!rest.size || *rest.bytes != ANSWER) return false;
    rest.bytes++, rest.size--;
    for (int field = 0; field < ANSWER_FIELDS; field++) {
        uint32_t size;
        if (rest.size < sizeof size) return false;
        memcpy(&size, rest.bytes, sizeof size);
        if (rest.size - sizeof size < size) return false;
        fields[field] = (Span){rest.bytes + sizeof size, size};
        rest.bytes += sizeof size + size, rest.size -= sizeof size + size;
    }
    return !rest.size && fields[STATUS].size == 1;
}

static bool receive_answer(int server, Span fields[]) {
    message.size = 0;
    while (message.size < MAX_MESSAGE && elapsed_ms() < GIVE_UP_MS) {
        ssize_t size = read(server, message.bytes + message.size, MAX_MESSAGE - message.size);
        if (size <= 0) return false;
        message.size += size;
        if (parse_answer(message, fields)) return true;
    }
    return false;
}

static void wake(int number) { (void)number; }

/* Only the client knows whose answer counts, so it is the client that logs. As in audit/__init__.py. */
static void append_to_log(Span path, Span line) {
    char name[PATH_MAX], last = '\n';
    struct stat status;
    if (!line.size || snprintf(name, sizeof name, "%.*s", (int)path.size, path.bytes) >= (int)sizeof name) return;
    int log = open(name, O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK, 0600);
    if (log < 0) return;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake}, NULL);
    alarm(1);
    if (!flock(log, LOCK_EX) && !fstat(log, &status)) {
        if (status.st_size && pread(log, &last, 1, status.st_size - 1) == 1 && last != '\n')
            write_all(log, (Span){"\n", 1});
        write_all(log, line);
    }
    alarm(0);
    close(log);
}

/* One process instead */

/* A pipe that gives what has been read of the event. A child fills it, since it may hold less than that. */
static int pipe_of_event(void) {
    int ends[2];
    pid_t feeder = 1;
    if (pipe(ends) || (event.size && (feeder = fork()) < 0)) exit(1);
    if (!feeder) {
        close(0), close(1), close(2), close(ends[0]);
        _exit(!write_all(ends[1], event));
    }
    close(ends[1]);
    return ends[0];
}

static int hand_over(int count, char **python, const char *name, bool hung) {
    char received[16], spent[24], address[2 * PATH_MAX] = "";
    snprintf(received, sizeof received, "%d", pipe_of_event());
    snprintf(spent, sizeof spent, "%ld", elapsed_ms());
    if (*folder) snprintf(address, sizeof address, "%s/%s", folder, name);
    char *more[] = {received, ticket, spent, address, hung ? "hung" : "", NULL};
    char **arguments = malloc(count * sizeof *arguments + sizeof more);
    if (!arguments) return 1;
    memcpy(arguments, python, count * sizeof *arguments);
    memcpy(arguments + count, more, sizeof more);
    execv(arguments[0], arguments);
    return 1;
}

int main(int argc, char **argv) {
    if (argc < 3) return 64; /* `install` looks for this status, to see that the program runs. */
    clock_gettime(CLOCK_MONOTONIC, &began);
    snprintf(ticket, sizeof ticket, "%ld-%lld.%ld", (long)getpid(), (long long)began.tv_sec, began.tv_nsec);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    bool hung = false;
    if (find_folder() && read_event() && build_request()) {
        Span answer[ANSWER_FIELDS];
        long asked = elapsed_ms();
        int server = connect_to(argv[1]);
        if (server >= 0 && write_all(server, message) && write_all(server, event) && receive_answer(server, answer)) {
            append_to_log(answer[LOG_PATH], answer[LOG_LINE]);
            write_all(1, answer[STDOUT]);
            write_all(2, answer[STDERR]);
            return (unsigned char)*answer[STATUS].bytes;
        }
        hung = elapsed_ms() - asked > PATIENCE_MS * 9 / 10;
        if (server >= 0) close(server);
    }
    return hand_over(argc - 2, argv + 2, argv[1], hung);
}
