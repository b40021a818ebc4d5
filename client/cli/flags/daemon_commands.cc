// Declares the commands that start programs or talk to the daemon.

#include "client/cli/activity/hang.h"
#include "client/cli/activity/jobs.h"
#include "client/cli/activity/top.h"
#include "client/cli/flags/declarations.h"
#include "client/cli/flags/session_flags.h"
#include "client/cli/launch/launch.h"
#include "client/cli/launch/relay.h"
#include "client/cli/launch/remote_command.h"
#include "client/cli/nodes/counter_listing.h"
#include "client/cli/nodes/doctor.h"
#include "client/cli/nodes/node_listing.h"
#include "client/cli/sessions/session_control.h"
#include "client/cli/sessions/snapshot.h"

namespace rocprofd::cli {
namespace {

void AddJob(CLI::App& command, std::string& job) {
  command.add_option("--job", job, "On the nodes of this Slurm job")->type_name("ID");
}

void DeclareListing(Commands& commands, CLI::App& parent, const std::string& name,
                    const std::string& help,
                    Outcome (*function)(const Globals&, const std::string& job)) {
  const auto declared = Declare(commands, parent, name, help, function);
  AddJob(declared.command, declared.options);
}

void AddRingWait(const Declared<LaunchOptions>& launch) {
  AddDuration(launch.command, "--ring-wait", launch.options.ring_wait_ns,
              "Let a thread wait so long for room in its ring, instead of dropping the record");
}

void AddLaunchFlags(Commands& commands, const Declared<LaunchOptions>& launch) {
  AddRingWait(launch);
  commands.AddProgram(launch.command, launch.options.command);
}

void AddLaunchCommands(CLI::App& app, Commands& commands) {
  const auto run = Declare(commands, app, "run", "Record a command and its children", Run);
  AddOutputFlags(run.command, run.options.output);
  AddLaunchFlags(commands, run);
  AddWhatFlags(run.command, run.options.session);
  AddLaunchFlags(commands, Declare(commands, app, "exec",
                                   "Run a command with the agent, to be recorded later", Exec));
  const auto env = Declare(commands, app, "env", "Print the variables that load the agent", Env);
  AddRingWait(env);
  env.command
      .add_option("--container", env.options.container,
                  "Print instead the flags that give this engine's container the agent")
      ->transform(CLI::IsMember({"apptainer", "docker", "enroot", "podman"}, CLI::ignore_case));
}

// Adds the commands that rocprofctl runs on another machine through ssh. They are not for users, so
// --help omits them.
void AddSshEnds(CLI::App& app, Commands& commands) {
  const auto relay = Declare(commands, app, "relay", "", Relay);
  relay.command.group("")->add_flag("--start-daemon", relay.options.start_daemon);
  const auto supervise = Declare(commands, app, "supervise", "", Supervise);
  supervise.command.group("")->add_option("--tag", supervise.options.tag)->required();
  AddLaunchFlags(commands, supervise);
  const auto signal = Declare(commands, app, "signal", "", SignalSupervisor);
  signal.command.group("")->add_option("tag", signal.options.tag)->required();
  signal.command.add_option("number", signal.options.number)->required();
  signal.command.add_flag("--group", signal.options.whole_group);
}

void AddSnapshotCommand(CLI::App& app, Commands& commands) {
  const auto snapshot = Declare(commands, app, "snapshot",
                                "Save the recent past from the flight recorder", TakeSnapshot);
  AddOutputFlags(snapshot.command, snapshot.options.output);
  snapshot.command
      .add_option("--last", snapshot.options.last,
                  "How far back from now, or from an ended process's end; or 'all' (60s)")
      ->type_name("DURATION");
  snapshot.command
      .add_option("--at", snapshot.options.at,
                  "Count --last back from a time such as 14:32 or 2026-12-25T14:32:00Z")
      ->type_name("TIME");
  AddSnapshotFlags(snapshot.command, snapshot.options.session);
}

void AddCountersCommand(CLI::App& app, Commands& commands) {
  const auto counters =
      Declare(commands, app, "counters", "List the hardware counters and metrics", ListCounters);
  counters.command.add_option("words", counters.options.words,
                              "Only those with one of these words, and with their formulas");
  AddList(counters.command, "--gpu", counters.options.gpus,
          "Of these GPUs, or of an architecture such as gfx942, which needs no node")
      ->type_name("GPU,...");
}

void AddSessionCommands(CLI::App& app, Commands& commands) {
  CLI::App& session =
      *app.add_subcommand("session", "Record processes that are running, or will be");
  session.require_subcommand(1);

  const auto start =
      Declare(commands, session, "start", "Start a session, and print its id", StartSession);
  CLI::Option* wait =
      start.command.add_flag("--wait", start.options.wait, "Wait for its end; Ctrl-C stops it");
  for (CLI::Option* option : AddOutputFlags(start.command, start.options.output))
    option->needs(wait);
  start.command.add_option("--request-id", start.options.request_id,
                           "A repeated start with this id gives the same session");
  AddWhoFlags(start.command, start.options.session);
  AddWhatFlags(start.command, start.options.session);
  DeclareListing(commands, session, "list", "List your sessions", ListSessions);

  auto about_one = [&](const std::string& name, const std::string& help, auto function) {
    const auto declared = Declare(commands, session, name, help, function);
    declared.command.add_option("id", declared.options.id, "The session")->required();
    AddJob(declared.command, declared.options.job);
    return declared;
  };
  auto add_buffer = [](const Declared<SessionTarget>& declared, const std::string& help) {
    return declared.command.add_option("--buffer", declared.options.buffer, help)
        ->type_name("NUMBER");
  };
  about_one("show", "Show a session, and what it lacks", ShowSession);
  about_one("stop", "Stop a session", StopSession);
  add_buffer(
      about_one("flush", "Deliver what has been recorded so far to its followers", FlushSession),
      "Only this buffer");
  const auto fetch = about_one("fetch", "Write a session's records to a capture", FetchSession);
  fetch.command
      .add_option("-o,--output,--output-file", fetch.options.output, "The capture to write")
      ->type_name("FILE")
      ->required();
  fetch.command.add_flag("--follow", fetch.options.follow, "Keep writing until the session ends");
  fetch.command.add_flag("--resume", fetch.options.resume,
                         "Go on where an earlier fetch into FILE ended");
  add_buffer(fetch, "Only this buffer");
  add_buffer(about_one("destroy-buffer", "Close a buffer, and drop what it has not flushed",
                       DestroyBuffer),
             "As `session show` numbers them")
      ->required();
  about_one("delete", "Stop a session, and remove its data", DeleteSession);
}

void AddActivityCommands(CLI::App& app, Commands& commands) {
  const auto top = Declare(commands, app, "top", "Watch GPUs, processes and kernels", Top);
  AddDuration(top.command, "-d,--interval", top.options.interval_ns,
              "Between frames (default: 1s)");
  top.command.add_option("-n,--frames", top.options.frames, "Print so many plain frames, and end")
      ->check(Positive())
      ->type_name("COUNT");
  top.command.add_flag("--no-trace", top.options.no_trace,
                       "Show only the kernels that the daemon traces anyway");
  AddWhoFlags(top.command, top.options.who);

  const auto hang = Declare(commands, app, "hang", "Say whether a job is stuck, and where", Hang);
  AddDuration(hang.command, "--threshold", hang.options.threshold_ns,
              "How long a process's GPU work may stand still (default: 30s)");
  AddDuration(hang.command, "--timeout", hang.options.timeout_ns,
              "Answer within this time, whatever the hosts do (default: 5s)");
  hang.command.add_flag("--stacks", hang.options.stacks,
                        "Show the odd rank's Python stacks, through py-spy; it is not paused");
  AddWhoFlags(hang.command, hang.options.who);
  hang.command.footer(
      "Exit status: 0 healthy, idle or finished; 3 hung, failed, or not all could be seen.");
}

void AddJobsCommand(CLI::App& app, Commands& commands) {
  const auto jobs = Declare(commands, app, "jobs",
                            "Rank jobs, pods and processes by their idle GPU-hours", ListJobs);
  jobs.command
      .add_option("--since", jobs.options.since,
                  "A duration such as 12h, a time such as 08:00, or 'all' (24h; with --job or "
                  "--pod, all)")
      ->type_name("WHEN");
  jobs.command.add_option("--job", jobs.options.job, "Only this Slurm job")->type_name("ID");
  jobs.command.add_option("--pod", jobs.options.pod, "Only this Kubernetes pod")->type_name("NAME");
  jobs.command.add_option("--limit", jobs.options.limit, "List so many (30; in JSON, all)")
      ->check(Positive())
      ->type_name("COUNT");
}

}  // namespace

void AddDaemonCommands(CLI::App& app, Commands& commands) {
  AddLaunchCommands(app, commands);
  DeclareListing(commands, app, "doctor", "Say what works on the node, and why the rest does not",
                 Doctor);
  DeclareListing(commands, app, "gpus", "List the GPUs", ListGpus);
  DeclareListing(commands, app, "ps", "List your GPU processes", ListProcesses);
  AddCountersCommand(app, commands);
  AddSshEnds(app, commands);
  AddActivityCommands(app, commands);
  AddJobsCommand(app, commands);
  AddSessionCommands(app, commands);
  AddSnapshotCommand(app, commands);
}

}  // namespace rocprofd::cli
