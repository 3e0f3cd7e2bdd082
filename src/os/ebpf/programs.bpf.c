/*
 * The recorder's programs in the kernel. They run for every thread of the machine, so each first
 * finds out whether it has anything to do. They write their records into the processor's own
 * ring, which record_ring.h reads. That is several times cheaper than the kernel's rings for BPF,
 * which take a lock or pass through perf. They read no payload.
 */
#include "os/ebpf/kernel_types.bpf.h"
#include "os/ebpf/layout.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

/* The kernel lends its tracing helpers only to programs whose licence is compatible with its own.
 */
char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct ebpf_constants constants = {0};

/* The supervisor sets these. */
volatile unsigned is_watching, counts_sends;

/* The loader gives these two their sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, int);
	__type(value, struct ebpf_ring_ends);
} ring_ends SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, int);
	__type(value, struct ebpf_record);
} ring_slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, EBPF_PROCESS_IDS / EBPF_ROLES_IN_PAGE);
	__uint(key_size, sizeof(int));
	__uint(value_size, EBPF_ROLES_IN_PAGE);
} roles SEC(".maps");

/* A thread loses its ids in a namespace before its last switch. The key is its global id. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, int);
	__type(value, struct ebpf_thread);
} departed SEC(".maps");

/*
 * A packet to this machine is queued by its sender, who then runs the soft interrupt that delivers
 * it. This tells such a delivery from the other work of a soft interrupt. The addresses are only
 * compared.
 */
struct delivery {
	__u64 sender, device; /* of the packet that was last queued on this processor */
	__u64 packet;         /* the sender's own, while it is being delivered; otherwise 0 */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, struct delivery);
} deliveries SEC(".maps");

/* The number of a struct pid in the supervisor's namespace, or 0. Being global, it is verified
 * once. */
__noinline int number_in_namespace(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	unsigned level = BPF_CORE_READ(pid, level);
	__u64 numbers = address + bpf_core_field_offset(pid->numbers);
	for (unsigned up = 0; up <= DEEPEST_PID_NAMESPACE && up <= level; up++) {
		struct upid *id =
			(struct upid *)(numbers +
					(__u64)(level - up) * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(id, ns, ns.inum) == constants.namespace_inode)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}

static __always_inline struct ebpf_thread ids_of_living(struct task_struct *task)
{
	if (!constants.namespace_inode)
		return (struct ebpf_thread){task->tgid, task->pid};
	int tid = number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
	if (!tid || task->pid == task->tgid)
		return (struct ebpf_thread){tid, tid};
	return (struct ebpf_thread){
		number_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid)), tid};
}

static __always_inline struct ebpf_thread ids_of(struct task_struct *task)
{
	if (!constants.namespace_inode || !task->exit_state)
		return ids_of_living(task);
	int key = task->pid;
	const struct ebpf_thread *ids = bpf_map_lookup_elem(&departed, &key);
	return ids ? *ids : (struct ebpf_thread){0};
}

static __always_inline __u8 *find_role(unsigned pid)
{
	unsigned index = pid / EBPF_ROLES_IN_PAGE;
	__u8 *page = bpf_map_lookup_elem(&roles, &index);
	return page ? page + pid % EBPF_ROLES_IN_PAGE : page;
}

/* Leaves `ids` alone for a stranger. */
static __always_inline enum ebpf_role identify(struct task_struct *task, struct ebpf_thread *ids)
{
	struct ebpf_thread found = ids_of(task);
	const __u8 *entry = find_role(found.pid);
	enum ebpf_role role = entry ? *entry : EBPF_STRANGER;
	if (role != EBPF_STRANGER)
		*ids = found;
	return role;
}

static __always_inline bool is_x86(void)
{
	return bpf_core_field_exists(((struct pt_regs___x86 *)0)->di);
}

/* Another program may interrupt this one on its processor, so the head is moved atomically. */
static __always_inline bool reserve(unsigned processor, unsigned count, unsigned *position)
{
	enum {
		ATTEMPTS = 3
	};
	struct ebpf_ring_ends *ends = bpf_map_lookup_elem(&ring_ends, &processor);
	if (!ends)
		return false;
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		unsigned head = *(volatile unsigned *)&ends->head;
		if (head + count - ends->tail > constants.slots_in_ring)
			break;
		*position = head;
		if (__sync_val_compare_and_swap(&ends->head, head, head + count) == head)
			return true;
	}
	__sync_fetch_and_add(&ends->lost, 1);
	return false;
}

static __always_inline struct ebpf_record *find_slot(unsigned processor, unsigned position)
{
	unsigned index =
		processor * constants.slots_in_ring + (position & (constants.slots_in_ring - 1));
	return bpf_map_lookup_elem(&ring_slots, &index);
}

/* This is a store with release semantics. Every store on x86-64 is one, and costs less. */
static __always_inline void seal(struct ebpf_record *slot, unsigned position)
{
	barrier();
	if (is_x86())
		*(volatile unsigned *)&slot->seal = ebpf_seal(position);
	else
		__sync_lock_test_and_set(&slot->seal, ebpf_seal(position));
}

/* `details` may be NULL. */
static __always_inline int put_with_details(const struct ebpf_record *record,
					    const union ebpf_details *details)
{
	unsigned processor = bpf_get_smp_processor_id(), position;
	if (!reserve(processor, details ? 1 + EBPF_DETAIL_SLOTS : 1, &position))
		return 0;
	struct ebpf_record *slot;
	for (unsigned i = 0; details && i < EBPF_DETAIL_SLOTS; i++)
		if ((slot = find_slot(processor, position + 1 + i)))
			*slot = details->slots[i];
	if (!(slot = find_slot(processor, position)))
		return 0;
	*slot = *record;
	slot->has_details = details != NULL;
	slot->time_ns = (long long)bpf_ktime_get_ns();
	seal(slot, position);
	return 0;
}

static __always_inline int put(const struct ebpf_record *record)
{
	return put_with_details(record, NULL);
}

/* Every new process gets a role here, so that none keeps that of an earlier one with its id. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	if (child->pid != child->tgid)
		return 0;
	struct ebpf_thread parent_ids;
	bool is_followed = constants.follows_forks && identify(parent, &parent_ids) == EBPF_PROGRAM;
	int pid = ids_of_living(child).pid;
	__u8 *role = find_role(pid);
	if (role && pid)
		*role = is_followed ? EBPF_PROGRAM : EBPF_STRANGER;
	return 0;
}

/* Only in a pid namespace. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_thread_exit, struct task_struct *task)
{
	int key = task->pid;
	struct ebpf_thread ids = ids_of_living(task);
	bpf_map_update_elem(&departed, &key, &ids, BPF_ANY);
	return 0;
}

/*
 * A direct-mapped cache of the inodes of the program's sockets. Data arrives in an interrupt or in
 * its sender's call, so only this tells whose socket it is.
 */
unsigned own_sockets[EBPF_SOCKET_SLOTS];
/* Likewise for the sockets that carry replies. `replies` counts their sends in the gaps. */
unsigned reply_sockets[EBPF_SOCKET_SLOTS];
struct ebpf_counter replies[EBPF_COUNTERS];
/* Likewise for those whose connection the supervisor has been told, and for those that were last
 * used to send. */
unsigned described_sockets[EBPF_SOCKET_SLOTS], sending_sockets[EBPF_SOCKET_SLOTS];
/* Where the program listens. A request may arrive before its connection is accepted. */
bool own_listeners[EBPF_PORTS];

static __always_inline unsigned *own_socket_slot(unsigned inode)
{
	return &own_sockets[inode % EBPF_SOCKET_SLOTS];
}

enum {
	CALL_ARGUMENTS = 5 /* a sixth says nothing of a wait */
};

/* False for a thread that has no user mode, such as a worker of io_uring, or has a 32-bit one. */
static __always_inline bool read_registers(struct task_struct *task, int *number,
					   __u64 arguments[CALL_ARGUMENTS])
{
	struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
	struct pt_regs___arm64 *arm64 = (void *)x86;
	if (is_x86()) {
		*number = (int)x86->orig_ax;
		arguments[0] = x86->di;
		arguments[1] = x86->si;
		arguments[2] = x86->dx;
		arguments[3] = x86->r10;
		arguments[4] = x86->r8;
		return x86->ip && (__u16)x86->cs == X86_USER_64_CS;
	}
	*number = arm64->syscallno;
	arguments[0] = arm64->orig_x0;
	arguments[1] = arm64->regs[1];
	arguments[2] = arm64->regs[2];
	arguments[3] = arm64->regs[3];
	arguments[4] = arm64->regs[4];
	return arm64->pc && !(arm64->pstate & ARM64_MODE_32);
}

static __always_inline void find_file(struct task_struct *task, struct ebpf_call *call)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file;
	if ((unsigned)call->descriptor >= BPF_CORE_READ(table, max_fds) ||
	    bpf_probe_read_kernel(&file, sizeof(void *),
				  BPF_CORE_READ(table, fd) + (unsigned)call->descriptor))
		return;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	unsigned type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	call->inode = (unsigned)BPF_CORE_READ(inode, i_ino);
	call->file_type = type == S_IFSOCK  ? EBPF_SOCKET
			  : type == S_IFIFO ? EBPF_PIPE
					    : EBPF_OTHER_FILE;
	if (type == S_IFSOCK)
		*own_socket_slot(call->inode) = call->inode;
}

/* The thread's memory is still mapped, since its switch is yet to come. */
static __always_inline bool read_call(struct task_struct *task, struct ebpf_call *call)
{
	__u64 arguments[CALL_ARGUMENTS], timeout = 0;
	if (!read_registers(task, &call->number, arguments))
		return false;
	__builtin_memcpy(call->arguments, arguments, sizeof call->arguments);
	__u64 number = (unsigned)call->number;
	if (number >= EBPF_CALL_NUMBERS)
		return true;
	const volatile struct ebpf_shape *shape = &constants.shapes[number];
	call->descriptor = shape->polls ? -1 : (int)arguments[0];
	if (shape->polls)
		bpf_probe_read_user(&call->descriptor, sizeof(int), (void *)arguments[0]);
	if (shape->polls || shape->has_descriptor)
		find_file(task, call);
	__u64 position = shape->timeout - 1U;
	if (position < CALL_ARGUMENTS)
		timeout = arguments[position];
	if (shape->is_ring && arguments[3] & IORING_ENTER_EXT_ARG)
		bpf_probe_read_user(&timeout, sizeof timeout,
				    (void *)(arguments[4] + RING_TIMEOUT_OFFSET));
	call->has_timeout = timeout && !bpf_probe_read_user(call->timeout, sizeof call->timeout,
							    (void *)timeout);
	return true;
}

/* The end of a thread is told in a gap too. */
SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempts, struct task_struct *from, struct task_struct *to)
{
	struct ebpf_record record = {.has_ended = from->exit_state != 0};
	if (!is_watching && !record.has_ended)
		return 0;
	enum ebpf_role role = identify(from, &record.current);
	if (is_watching && !to->exit_state)
		identify(to, &record.other);
	if (!record.current.tid && !record.other.tid)
		return 0;
	record.kind = preempts || from->__state == TASK_RUNNING ? EBPF_PREEMPT : EBPF_BLOCK;
	bool waits = record.kind == EBPF_BLOCK && !record.has_ended &&
		     !(from->__state & TASK_STOPPED_OR_TRACED);
	union ebpf_details taken = {.slots = {}};
	if (waits && role == EBPF_PROGRAM && read_call(from, &taken.call))
		return put_with_details(&record, &taken);
	return put(&record);
}

/*
 * x86-64 keeps the count in a variable of the processor. A program can name such a variable only
 * on kernels with CONFIG_KALLSYMS_ALL, so it is reached from the run queue, which is another.
 */
static __always_inline unsigned preempt_count(struct task_struct *current)
{
	if (bpf_core_field_exists(current->thread_info.preempt_count))
		return (unsigned)current->thread_info.preempt_count;
	unsigned count = 0;
	const char *queue = (const char *)BPF_CORE_READ(current, se.cfs_rq, rq);
	bpf_probe_read_kernel(&count, sizeof count, queue + constants.preempt_count_offset);
	return count;
}

static __always_inline struct delivery *find_delivery(void)
{
	int first = 0;
	return bpf_map_lookup_elem(&deliveries, &first);
}

/* Whether the kernel is at work for something other than the current thread. */
static __always_inline bool is_interrupted(struct task_struct *current)
{
	unsigned count = preempt_count(current);
	if (count & constants.hard_interrupt_mask)
		return true;
	if (!(count & SERVING_SOFT_INTERRUPT))
		return false;
	const struct delivery *delivery = find_delivery();
	return !delivery || !delivery->packet;
}

SEC("tp_btf/netif_rx")
int BPF_PROG(on_packet_queued, struct sk_buff *packet)
{
	struct delivery *delivery = is_watching ? find_delivery() : NULL;
	struct task_struct *current = bpf_get_current_task_btf();
	if (!delivery || is_interrupted(current))
		return 0;
	delivery->sender = (__u64)current;
	delivery->device = (__u64)packet->dev;
	return 0;
}

/* A bridge or a VLAN receives the same packet once more, on another device. */
SEC("tp_btf/netif_receive_skb")
int BPF_PROG(on_packet_received, struct sk_buff *packet)
{
	struct delivery *delivery = is_watching ? find_delivery() : NULL;
	if (!delivery || delivery->packet == (__u64)packet)
		return 0;
	bool is_own = delivery->sender == (__u64)bpf_get_current_task_btf() &&
		      delivery->device == (__u64)packet->dev;
	delivery->packet = is_own ? (__u64)packet : 0;
	return 0;
}

/* The sender is forgotten only after a delivery, since a timer's soft interrupt may come first. */
SEC("tp_btf/softirq_exit")
int BPF_PROG(on_soft_interrupt_end)
{
	struct delivery *delivery = find_delivery();
	if (delivery && delivery->packet)
		*delivery = (struct delivery){0};
	return 0;
}

static __always_inline bool is_recorded(enum ebpf_role role)
{
	return role == EBPF_PROGRAM || role == EBPF_CLIENT;
}

/*
 * A thread that has ended is recorded whomever it wakes, so that the supervisor knows of its end
 * by the time that its parent does.
 */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *woken)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct ebpf_record record = {.kind = EBPF_WAKE};
	bool has_ended = current->exit_state != 0;
	if (!(is_watching && is_recorded(identify(woken, &record.other))) && !has_ended)
		return 0;
	if (is_interrupted(current))
		return record.other.tid ? put(&record) : 0;
	record.has_ended = has_ended;
	return is_recorded(identify(current, &record.current)) ? put(&record) : 0;
}

/* On the processors' clocks. Returning 0 drops the sample before its stack is copied. */
SEC("perf_event")
int keep_sample(void)
{
	struct ebpf_thread ids;
	return identify(bpf_get_current_task_btf(), &ids) == EBPF_PROGRAM;
}

/*
 * The kernel's own sockets, as for a file on a network, have no file. Nor has one until `accept`.
 * The inode itself is seldom in the cache, so the socket's copy of its number is read if it has
 * one.
 */
static __always_inline unsigned inode_of(struct sock *sock)
{
	struct file *file = BPF_CORE_READ(sock, sk_socket, file);
	if (!file)
		return 0;
	return (unsigned)(bpf_core_field_exists(sock->sk_ino)
				  ? sock->sk_ino
				  : BPF_CORE_READ(file, f_inode, i_ino));
}

/* A kprobe's pointers have no types, so it must follow them with helpers. */
#define PROBED_INODE_OF(sock) ((unsigned)BPF_CORE_READ(sock, sk_socket, file, f_inode, i_ino))

/* In a gap, only what the count of replies needs is looked at. */
static __always_inline bool is_own_call(struct ebpf_record *record)
{
	if (!is_watching && !counts_sends)
		return false;
	enum ebpf_role role = identify(bpf_get_current_task_btf(), &record->current);
	return role == EBPF_PROGRAM || (role == EBPF_CLIENT && is_watching);
}

/* An accepted connection inherits its listener's backlog, or in the unix domain its name. */
static __always_inline bool is_outgoing(struct sock *sock)
{
	struct unix_sock *local = (struct unix_sock *)sock;
	if (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_UNIX)
		return bpf_core_field_exists(local->addr) && !BPF_CORE_READ(local, addr);
	unsigned protocol = BPF_CORE_READ(sock, sk_protocol);
	if (protocol == IPPROTO_UDP)
		return BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_ESTABLISHED;
	return protocol == IPPROTO_TCP && BPF_CORE_READ(sock, sk_max_ack_backlog) == 0;
}

static __always_inline void describe_unix(struct sock *sock, struct ebpf_connection *connection)
{
	struct unix_sock *own = (struct unix_sock *)sock;
	if (!bpf_core_field_exists(own->addr))
		return;
	struct unix_sock *peer = (struct unix_sock *)BPF_CORE_READ(own, peer);
	struct unix_sock *server = connection->is_server ? own : peer;
	struct sock *client = (struct sock *)(connection->is_server ? peer : own);
	struct unix_address *name = BPF_CORE_READ(server, addr);
	connection->client_inode = PROBED_INODE_OF(client);
	__u64 length = (unsigned)BPF_CORE_READ(name, len) - sizeof(short);
	if (!name || !connection->client_inode)
		return;
	connection->transport = EBPF_UNIX;
	if (length > sizeof connection->path)
		length = sizeof connection->path;
	bpf_probe_read_kernel(connection->path, (unsigned)length,
			      (char *)name + bpf_core_field_offset(name->name) + sizeof(short));
}

static __always_inline void describe_tcp(struct sock *sock, struct ebpf_connection *connection)
{
	struct sock_common *common = &sock->__sk_common;
	bool is_server = connection->is_server;
	unsigned own[4] = {[2] = bpf_htonl(0xffff), BPF_CORE_READ(common, skc_rcv_saddr)};
	unsigned far[4] = {[2] = bpf_htonl(0xffff), BPF_CORE_READ(common, skc_daddr)};
	if (BPF_CORE_READ(common, skc_family) != AF_INET &&
	    bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(own, sizeof own, &common->skc_v6_rcv_saddr);
		bpf_core_read(far, sizeof far, &common->skc_v6_daddr);
	}
	for (int i = 0; i < 4; i++) {
		connection->server[i] = is_server ? own[i] : far[i];
		connection->client[i] = is_server ? far[i] : own[i];
	}
	__u16 own_port = BPF_CORE_READ(common, skc_num);
	__u16 far_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
	connection->server_port = is_server ? own_port : far_port;
	connection->client_port = is_server ? far_port : own_port;
	connection->transport = EBPF_TCP;
}

/* A connection in the unix domain shares its listener's name, whose address stands in for a port.
 */
static __always_inline bool *own_listener_slot(struct sock *sock)
{
	struct unix_sock *local = (struct unix_sock *)sock;
	__u16 port = BPF_CORE_READ(sock, __sk_common.skc_num);
	if (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_UNIX &&
	    bpf_core_field_exists(local->addr))
		port = (__u16)((__u64)BPF_CORE_READ(local, addr) >> 3);
	return &own_listeners[port];
}

static __always_inline int put_socket(const struct ebpf_record *record, struct sock *sock)
{
	unsigned inode = record->socket.inode;
	unsigned *described = &described_sockets[inode % EBPF_SOCKET_SLOTS];
	if (inode && *described == inode)
		return put(record);
	*described = inode;
	union ebpf_details details = {.slots = {}};
	details.connection.is_server = !is_outgoing(sock);
	bool is_connection = BPF_CORE_READ(sock, sk_type) != SOCK_DGRAM &&
			     BPF_CORE_READ(sock, __sk_common.skc_state) != TCP_LISTEN;
	if (is_connection && BPF_CORE_READ(sock, __sk_common.skc_family) == AF_UNIX)
		describe_unix(sock, &details.connection);
	else if (is_connection && BPF_CORE_READ(sock, sk_protocol) == IPPROTO_TCP)
		describe_tcp(sock, &details.connection);
	if (details.connection.transport && details.connection.is_server)
		*own_listener_slot(sock) = true;
	return put_with_details(record, &details);
}

/* A reply is counted once, at its first send. */
static __always_inline int put_transfer(struct ebpf_record *record, struct sock *sock,
					unsigned inode)
{
	if (!inode)
		return 0;
	if (*own_socket_slot(inode) != inode)
		*own_socket_slot(inode) = inode;
	bool sends = record->kind == EBPF_SEND;
	unsigned *sending = &sending_sockets[inode % EBPF_SOCKET_SLOTS];
	record->socket.opens_turn =
		sends && (*sending != inode || BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM);
	*sending = sends ? inode : 0;
	if (!is_watching && !record->socket.opens_turn)
		return 0;
	bool is_counted = counts_sends && sends;
	bool is_reply = is_counted && reply_sockets[inode % EBPF_SOCKET_SLOTS] == inode;
	if (is_reply && !is_watching) {
		__sync_fetch_and_add(&replies[bpf_get_smp_processor_id() % EBPF_COUNTERS].count, 1);
		return 0;
	}
	record->socket.inode = inode;
	record->socket.is_outgoing = is_counted && !is_reply && is_outgoing(sock);
	return put_socket(record, sock);
}

/* Data has a known sender in the unix domain, and while a thread's own packet is delivered. */
static __always_inline int put_arrival(struct sock *sock, unsigned inode)
{
	bool is_own = inode && *own_socket_slot(inode) == inode;
	if (!is_own && !(*own_listener_slot(sock) && !is_outgoing(sock) &&
			 BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_ESTABLISHED))
		return 0;
	struct ebpf_record record = {.kind = EBPF_ARRIVAL, .socket.inode = inode};
	struct task_struct *current = bpf_get_current_task_btf();
	const struct delivery *delivery = find_delivery();
	if ((delivery && delivery->packet) ||
	    (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_UNIX && !is_interrupted(current)))
		record.current = ids_of(current);
	return put_socket(&record, sock);
}

/* These three are for Linux 6.3 and later. */

SEC("tp_btf/sock_send_length")
int BPF_PROG(on_sent, struct sock *sock, int result)
{
	struct ebpf_record record = {.kind = EBPF_SEND, .socket.bytes = result};
	return result > 0 && is_own_call(&record) ? put_transfer(&record, sock, inode_of(sock)) : 0;
}

SEC("tp_btf/sock_recv_length")
int BPF_PROG(on_read, struct sock *sock, int result, int flags)
{
	struct ebpf_record record = {.kind = EBPF_READ, .socket.bytes = result};
	bool has_taken = result > 0 && !(flags & (MSG_PEEK | MSG_ERRQUEUE));
	return has_taken && is_own_call(&record) ? put_transfer(&record, sock, inode_of(sock)) : 0;
}

SEC("tp_btf/sk_data_ready")
int BPF_PROG(on_arrival, struct sock *sock)
{
	return is_watching ? put_arrival(sock, inode_of(sock)) : 0;
}

/* These stand in for them. They come ahead of a transfer, so they also tell of one that fails. */

static __always_inline void *first_argument(void *registers)
{
	struct pt_regs___x86 *x86 = registers;
	struct pt_regs___arm64 *arm64 = registers;
	return is_x86() ? (void *)BPF_CORE_READ(x86, di) : (void *)BPF_CORE_READ(arm64, regs[0]);
}

static __always_inline int put_attempt(void *registers, enum ebpf_record_kind kind)
{
	struct ebpf_record record = {.kind = kind};
	if (!is_own_call(&record))
		return 0;
	struct socket *socket = first_argument(registers);
	struct sock *sock = BPF_CORE_READ(socket, sk);
	return put_transfer(&record, sock, PROBED_INODE_OF(sock));
}

SEC("kprobe/security_socket_sendmsg")
int probe_sending(void *registers)
{
	return put_attempt(registers, EBPF_SEND);
}

SEC("kprobe/security_socket_recvmsg")
int probe_reading(void *registers)
{
	return put_attempt(registers, EBPF_READ);
}

SEC("kprobe/sock_def_readable")
int probe_arrival(void *registers)
{
	if (!is_watching)
		return 0;
	struct sock *sock = first_argument(registers);
	return put_arrival(sock, PROBED_INODE_OF(sock));
}

enum {
	PROBED_REGISTERS = 16
};

/* These events take no data from a program, and record the stack as a sample does. */
struct {
	__uint(type, PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(int));
	__uint(value_size, sizeof(int));
} stack_outputs SEC(".maps");

/* It is attached on x86-64 only. A probe's cookie says what to record there. */
SEC("uprobe")
int on_task_probe(void *context)
{
	struct ebpf_record record = {.kind = EBPF_TASK};
	struct task_struct *current = bpf_get_current_task_btf();
	if (!is_x86() || identify(current, &record.current) != EBPF_PROGRAM)
		return 0;
	struct pt_regs___x86 *at = (void *)bpf_task_pt_regs(current);
	__u64 values[PROBED_REGISTERS] = {at->ax, at->dx, at->cx,        at->bx,
					  at->si, at->di, [14] = at->r14};
	__u64 cookie = bpf_get_attach_cookie(context);
	struct ebpf_task_probe probe;
	__builtin_memcpy(&probe, &cookie, sizeof probe);
	/* The last of the values is 0, and a register that stands for none comes to that. */
	__u8 reason = (__u8)values[probe.reason_reg % PROBED_REGISTERS];
	if (probe.needs_reason && !reason)
		return 0;
	union ebpf_details details = {.slots = {}};
	details.task.task = values[probe.task_reg % PROBED_REGISTERS] + probe.task_offset;
	details.task.object = values[probe.object_reg % PROBED_REGISTERS];
	details.task.ip = at->ip;
	details.task.sp = at->sp;
	details.task.fp = at->bp;
	details.task.action = probe.action;
	details.task.reason = reason;
	if (probe.function_offset)
		bpf_probe_read_user(&details.task.function, sizeof details.task.function,
				    (void *)(details.task.task + probe.function_offset));
	put_with_details(&record, &details);
	if (probe.copies_stack)
		bpf_perf_event_output(context, &stack_outputs, CURRENT_PROCESSOR, &cookie,
				      sizeof cookie);
	return 0;
}
