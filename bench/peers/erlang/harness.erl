%% Times a workload as harness/measure.js does, and prints the figures as JSON.
-module(harness).
-export([main/2]).

main(Workload, Job) ->
    spawn(fun halt_with_parent/0),
    Figures = [io_lib:format(",\"~s\":~w", [Key, Value]) || {Key, Value} <- measure(Workload, Job)],
    io:format("{\"version\":\"Erlang/OTP ~s\"~s}~n", [erlang:system_info(otp_release), Figures]),
    halt(0).

%% Standard input ends when the Node process does, as when it is killed at its time limit.
halt_with_parent() ->
    process_flag(priority, max),
    io:get_line(""),
    halt(1).

measure(idle_actors, #{actors := Actors}) ->
    {Bytes, Processes} = {erlang:memory(total), erlang:system_info(process_count)},
    Read = stopwatch(),
    spawn_idle(Actors),
    Spent = Read(),
    garbage_collect(),
    [{bytesEach, (erlang:memory(total) - Bytes) / Actors},
     {alive, erlang:system_info(process_count) - Processes} | Spent];
measure(Workload, #{warmUpMs := WarmUp, measureMs := Measure} = Job) ->
    Batch = fun() -> batch(Workload, Job) end,
    Early = case WarmUp of
        0 -> [];
        _ -> repeat(Batch, now_ms() + WarmUp)
    end,
    Read = stopwatch(),
    Answers = repeat(Batch, now_ms() + Measure),
    Spent = Read(),
    [{batches, length(Answers)}, {answers, lists:usort(Early ++ Answers)} | Spent].

spawn_idle(0) -> ok;
spawn_idle(Count) ->
    %% Hibernation gives a process its smallest size.
    spawn(erlang, hibernate, [erlang, exit, [normal]]),
    spawn_idle(Count - 1).

%% The workload's processes are linked to its first, and so end with it.
batch(Workload, Job) ->
    Run = fun() -> exit({answer, workloads:Workload(Job)}) end,
    {_, Monitor} = spawn_opt(Run, [monitor, {message_queue_data, off_heap}]),
    receive {'DOWN', Monitor, _, _, Reason} -> {answer, Answer} = Reason, Answer end.

repeat(Batch, End) ->
    Answer = Batch(),
    case now_ms() < End of
        true -> [Answer | repeat(Batch, End)];
        false -> [Answer]
    end.

stopwatch() ->
    Cpu = cpu_ms(),
    Start = now_ms(),
    fun() -> Wall = now_ms() - Start, [{wallMs, Wall}, {cpuMs, cpu_ms() - Cpu}] end.

%% The runtime's own figure leaves out time in the kernel, which Node's includes. Linux tells both, in 10 ms ticks.
cpu_ms() ->
    case file:read_file("/proc/self/stat") of
        {ok, Stat} ->
            [User, System] = lists:sublist(string:lexemes(Stat, " "), 14, 2),
            10 * (binary_to_integer(User) + binary_to_integer(System));
        {error, _} ->
            element(1, statistics(runtime))
    end.

now_ms() -> erlang:monotonic_time(microsecond) / 1000.
