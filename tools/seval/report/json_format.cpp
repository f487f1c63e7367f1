#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "seval/report/advice.hpp"
#include "seval/report/formats.hpp"
#include "seval/report/wording.hpp"

namespace seval {
namespace {

using ReportJson = nlohmann::ordered_json;

// Zero and empty stand for "not known" in the evidence, and null does in JSON.
template <class T>
ReportJson known(const T& value) {
  return value == T{} ? ReportJson() : ReportJson(value);
}

double seconds(Milliseconds time) { return static_cast<double>(time) / 1000; }
ReportJson moment(std::optional<Milliseconds> at) { return known(seconds(at.value_or(0))); }
ReportJson role_json(std::optional<Role> role) { return role ? ReportJson(name_of(*role)) : ReportJson(); }
ReportJson advice_json(const Advice& advice) { return {{"option", known(advice.option)}, {"reason", advice.reason}}; }

void add_status(ReportJson& object, std::optional<int> status) {
  object["exit_status"] = status ? ReportJson(shell_status(*status)) : ReportJson();
  object["signal"] = signal_in(status.value_or(0)) != 0 ? ReportJson(signal_name(signal_in(*status))) : ReportJson();
}

template <class Range, class Convert>
ReportJson array_of(const Range& range, const Convert& convert) {
  ReportJson array = ReportJson::array();
  for (const auto& item : range) array.push_back(convert(item));
  return array;
}

ReportJson step_json(const Step& step, const Verdict& verdict) {
  ReportJson object{{"step", step.id},
                    {"command", step.command},
                    {"nodes", step.nodes},
                    {"role", role_json(step.role)},
                    {"started", moment(step.started)},
                    {"ended", moment(step.ended)},
                    {"outcome", step_outcome(step, verdict)},
                    {"limit", known(step.limit)},
                    {"peak", known(step.memory.peak)},
                    {"cache", step.recorded && step.ended ? ReportJson(step.memory.cache) : ReportJson()},
                    {"recorded", step.recorded}};
  add_status(object, step.ended ? std::optional(step.status) : std::nullopt);
  return object;
}

ReportJson oom_json(const JudgedOom& judged, const Verdict& verdict) {
  const OomKill& oom = judged.kill;
  const std::string_view filler = oom.event.filled_by_shared_memory() ? "/dev/shm" : "processes";
  return {{"at", moment(oom.measured ? oom.event.at : 0)},
          {"effect", name_of(judged.effect)},
          {"step", known(oom.step ? verdict.steps[*oom.step].id : "")},
          {"command", known(oom.command)},
          {"node", known(oom.node)},
          {"role", role_json(oom.role)},
          {"scope", known(oom.measured ? name_of(oom.event.scope) : "")},
          {"limit", known(oom.event.limit)},
          {"filled_by", known(oom.measured && oom.step ? filler : "")},
          {"kills", known(oom.event.kills)}};
}

ReportJson commands_json(const Record& record) {
  ReportJson roles = ReportJson::object();
  for (const Role role : all_roles) {
    const CommandTally& tally = record.commands[role];
    if (tally.count == 0) continue;
    ReportJson causes = ReportJson::object();
    for (const auto& [cause, count] : tally.causes) causes[std::string(name_of(cause))] = count;
    const auto advice = advise(role, tally);
    roles[std::string(name_of(role))] = {{"count", tally.count},
                                         {"causes", causes},
                                         {"median_peak", known(tally.median_peak())},
                                         {"largest_peak", known(tally.largest_peak)},
                                         {"limit", known(tally.largest_limit)},
                                         {"wall", seconds(tally.wall)},
                                         {"cpu", seconds(tally.cpu)},
                                         {"waited", seconds(tally.waited)},
                                         {"advice", advice ? advice_json(*advice) : ReportJson()}};
  }
  return roles;
}

ReportJson attempt_json(const Attempt& attempt) {
  const Verdict& verdict = attempt.verdict;
  const Ending& ending = verdict.ending;
  ReportJson object{{"attempt", attempt.number},
                    {"cause", name_of(verdict.cause)},
                    {"ended_by", known(ending.by > Cause::unknown ? "" : name_of(ending.by))},
                    {"phase", verdict.phase},
                    {"summary", summary(attempt)},
                    {"started", moment(ending.started)},
                    {"ended", moment(ending.ended)},
                    {"requeued", ending.requeued},
                    {"slurm_state", known(attempt.evidence.slurm ? attempt.evidence.slurm->state : "")},
                    {"recorded", !attempt.evidence.record.empty()}};
  add_status(object, ending.status);
  return object;
}

ReportJson whole_json(const Job& job) {
  const Attempt& last = job.attempts.back();
  const Verdict& verdict = last.verdict;
  ReportJson object{{"job", job.key.text()}, {"job_id", job.id}, {"name", job.name}, {"cluster", known(job.cluster)}};
  object.update(attempt_json(last));
  object["exit_code"] = exit_code(verdict.cause);
  object["time_limit"] = known(verdict.ending.time_limit);
  object["overran"] = known(verdict.overrun ? name_of(verdict.overrun->limit) : "");
  object["evidence"] = evidence_lines(last);
  object["notes"] = notes(job);
  object["advice"] = array_of(advise(last), advice_json);
  object["phases"] = array_of(verdict.phases, [](const Phase& phase) {
    return ReportJson{{"phase", phase.name}, {"started", moment(phase.started)}};
  });
  object["steps"] = array_of(verdict.steps, [&](const Step& step) { return step_json(step, verdict); });
  object["ooms"] = array_of(verdict.ooms, [&](const JudgedOom& oom) { return oom_json(oom, verdict); });
  object["commands"] = commands_json(last.evidence.record);
  object["logs"] = job.logs;
  object["attempts"] = array_of(job.attempts, attempt_json);
  return object;
}

std::string dump_report(const ReportJson& json) {
  return json.dump(2, ' ', true, ReportJson::error_handler_t::replace);
}

}  // namespace

std::string job_json(const Job& job) { return dump_report(whole_json(job)) + "\n"; }

std::string jobs_json(std::span<const Job> jobs) {
  std::string text = "[";
  for (const Job& job : jobs) text += (text.size() > 1 ? ",\n" : "\n") + dump_report(whole_json(job));
  return text + "\n]\n";
}

}  // namespace seval
