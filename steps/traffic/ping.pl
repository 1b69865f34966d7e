# One echo request that may not be fragmented, for a host without ping: ADDRESS DATA_BYTES SECONDS.
# It exits with 0 on a reply, 1 without one, and 3 if it cannot try.
use Socket;
my ($name, $size, $seconds) = @ARGV;
sub quit { print "$_[1]\n"; exit $_[0] }

my $address = inet_aton($name) or quit(3, "unknown host, or no IPv4 address: $name");
my $raw = !socket(ICMP, PF_INET, SOCK_DGRAM, 1);
!$raw or socket(ICMP, PF_INET, SOCK_RAW, 1) or quit(3, "an ICMP socket: $!");
setsockopt(ICMP, 0, 10, 2) or quit(3, "IP_MTU_DISCOVER: $!");
connect(ICMP, sockaddr_in(0, $address)) or quit(1, $!);

my $data = substr(pack("NN", $$, rand 2**32) x ($size / 8 + 1), 0, $size);
my $request = pack("CCnnn", 8, 0, 0, $$ & 0xffff, 1) . $data;
my $sum = unpack("%32n*", $request . "\0");
$sum = ($sum >> 16) + ($sum & 0xffff) while $sum >> 16;
substr($request, 2, 2) = pack("n", ~$sum & 0xffff);
send(ICMP, $request, 0) or quit(1, $!);

# An error may be about another probe's packet, so only the clock ends the wait. Unlike
# an alarm, select finds a reply that has come, however late a busy host lets it look.
vec(my $socket = "", fileno ICMP, 1) = 1;
while (1) {
	(my $ready, $seconds) = select(my $readable = $socket, undef, undef, $seconds);
	exit 1 if $ready == 0;
	defined recv(ICMP, my $reply, 65535, MSG_DONTWAIT) or next;
	$reply = substr($reply, 4 * (ord($reply) & 15)) if $raw;
	exit 0 if ord($reply) == 0 and substr($reply, 8) eq $data;
}
