%% The actor workloads. Each function runs one batch and returns the answer that workloads/savina.js expects.
-module(workloads).
-export([ping_pong/1, counting/1, thread_ring/1, fork_join/1, big/1, banking/1, n_queens/1, skynet/1]).

ping_pong(#{pings := Pings}) -> pinger(spawn_link(fun ponger/0), 0, Pings).

pinger(_, Pings, Pings) -> Pings;
pinger(Ponger, Count, Pings) ->
    Ponger ! {self(), Count},
    receive Next -> pinger(Ponger, Next, Pings) end.

ponger() -> receive {From, Count} -> From ! Count + 1, ponger() end.

counting(#{messages := Messages}) ->
    Counter = spawn_flooded(fun() -> counter(0) end),
    increment(Counter, Messages),
    Counter ! {total, self()},
    gather(1).

increment(_, 0) -> ok;
increment(Counter, Left) -> Counter ! increment, increment(Counter, Left - 1).

counter(Count) ->
    receive
        increment -> counter(Count + 1);
        {total, From} -> From ! Count
    end.

thread_ring(#{actors := Actors, hops := Hops}) ->
    Root = self(),
    [First | Rest] = Ring = spawn_each(Actors, fun(Id) -> receive {next, Next} -> pass(Root, Id, Next) end end),
    [Member ! {next, Next} || {Member, Next} <- lists:zip(Ring, Rest ++ [First])],
    First ! Hops,
    gather(1).

pass(Root, Id, Next) ->
    receive
        0 -> Root ! Id;
        Left -> Next ! Left - 1, pass(Root, Id, Next)
    end.

fork_join(#{actors := Actors, messagesEach := Each}) ->
    Root = self(),
    Workers = [spawn_flooded(fun() -> Root ! work(0, Each) end) || _ <- lists:seq(1, Actors)],
    lists:foreach(fun(Angle) -> send_all(Workers, Angle) end, lists:seq(0, Each - 1)),
    gather(Actors).

work(Each, Each) -> Each;
work(Done, Each) ->
    receive Angle ->
        {Sin, Cos} = {math:sin(Angle), math:cos(Angle)},
        work(Done + round(Sin * Sin + Cos * Cos), Each)
    end.

big(#{actors := Actors, pingsEach := Each}) ->
    Root = self(),
    Members = spawn_each(Actors, fun(Id) -> receive {meet, All} -> mingle({Root, Id, All}, Id + 1, Each, 0) end end),
    send_all(Members, {meet, list_to_tuple(Members)}),
    send_all(Members, {pong, 0}),
    gather(Actors).

mingle({Root, Id, All} = Self, Seed, Left, Total) ->
    receive
        {ping, From} ->
            element(From + 1, All) ! {pong, Id},
            mingle(Self, Seed, Left, Total);
        {pong, From} when Left =:= 0 ->
            Root ! Total + From,
            mingle(Self, Seed, Left, Total);
        {pong, From} ->
            {Partner, Next} = random(Seed, tuple_size(All)),
            element(Partner + 1, All) ! {ping, Id},
            mingle(Self, Next, Left - 1, Total + From)
    end.

banking(#{accounts := Count, transfers := Transfers}) ->
    Teller = self(),
    Accounts = spawn_each(Count, fun(Id) -> account(Teller, Id, 0) end),
    transfer(list_to_tuple(Accounts), 1, Transfers),
    gather(Transfers),
    send_all(Accounts, audit),
    gather(Count).

transfer(_, _, 0) -> ok;
transfer(Accounts, Seed, Left) ->
    {From, Seed1} = random(Seed, tuple_size(Accounts) - 1),
    {Gap, Seed2} = random(Seed1, tuple_size(Accounts) - 1 - From),
    {Amount, Seed3} = random(Seed2, 1000),
    element(From + 1, Accounts) ! {pay, element(From + Gap + 2, Accounts), Amount + 1},
    transfer(Accounts, Seed3, Left - 1).

account(Teller, Id, Balance) ->
    receive
        {pay, To, Amount} ->
            %% A fresh reference lets the receive skip the messages that already wait.
            Ref = make_ref(),
            To ! {credit, self(), Ref, Amount},
            receive Ref -> Teller ! 1 end,
            account(Teller, Id, Balance - Amount);
        {credit, From, Ref, Amount} ->
            From ! Ref,
            account(Teller, Id, Balance + Amount);
        audit ->
            Teller ! Id * Balance
    end.

n_queens(#{workers := Count, size := Size, splitRows := SplitRows}) ->
    Master = self(),
    Workers = spawn_each(Count, fun(_) -> explorer(Master, Size, SplitRows) end),
    hand_out(list_to_tuple(Workers), [[]], 0, 0, 0).

hand_out(Workers, [Board | Boards], Sent, Answered, Total) ->
    element(Sent rem tuple_size(Workers) + 1, Workers) ! Board,
    hand_out(Workers, Boards, Sent + 1, Answered, Total);
hand_out(_, [], Sent, Sent, Total) -> Total;
hand_out(Workers, [], Sent, Answered, Total) ->
    receive {Boards, Solutions} -> hand_out(Workers, Boards, Sent, Answered + 1, Total + Solutions) end.

explorer(Master, Size, SplitRows) ->
    receive
        Board when length(Board) < SplitRows -> Master ! {next_boards(Size, Board), 0};
        Board -> Master ! {[], solutions(Size, Board)}
    end,
    explorer(Master, Size, SplitRows).

solutions(Size, Board) when length(Board) =:= Size -> 1;
solutions(Size, Board) -> lists:sum([solutions(Size, Next) || Next <- next_boards(Size, Board)]).

next_boards(Size, Board) -> [[Column | Board] || Column <- lists:seq(0, Size - 1), safe(Column, Board, 1)].

safe(_, [], _) -> true;
safe(Column, [Other | Rest], Distance) ->
    Other =/= Column andalso abs(Other - Column) =/= Distance andalso safe(Column, Rest, Distance + 1).

skynet(#{leaves := Leaves}) -> skynet(0, Leaves).

skynet(First, 1) -> First;
skynet(First, Leaves) ->
    {Parent, Share} = {self(), Leaves div 10},
    [spawn(fun() -> Parent ! skynet(First + Child * Share, Share) end) || Child <- lists:seq(0, 9)],
    gather(10).

spawn_each(Count, Run) -> [spawn_link(fun() -> Run(Id) end) || Id <- lists:seq(0, Count - 1)].

%% A long queue is cheaper off the heap, where the collector does not visit it.
spawn_flooded(Run) -> spawn_opt(Run, [link, {message_queue_data, off_heap}]).

send_all(Processes, Message) -> lists:foreach(fun(Process) -> Process ! Message end, Processes).

%% The sum of the next Count messages.
gather(Count) -> gather(Count, 0).

gather(0, Total) -> Total;
gather(Count, Total) -> receive Value -> gather(Count - 1, Total + Value) end.

%% The generator of workloads/random.js.
random(Seed, Below) ->
    Next = Seed * 48271 rem 2147483647,
    {Next rem Below, Next}.
