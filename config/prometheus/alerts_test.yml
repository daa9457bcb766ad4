# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: the daemon stops answering
    interval: 1m
    input_series:
      - {series: 'up{job="mailfilter"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: MailfilterDown, eval_time: 11m, exp_alerts: []}
      - alertname: MailfilterDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, job: mailfilter}
            exp_annotations:
              summary: The daemon does not answer, so mail is probably queueing. Run `mailfilter doctor`.

  - name: the store goes down for a moment, and later for good
    interval: 1m
    input_series:
      - {series: 'mailfilter_trouble{name="store"}', values: 1x3 0x5 1x10}
    alert_rule_test:
      - {alertname: MailfilterDegraded, eval_time: 12m, exp_alerts: []}
      - alertname: MailfilterDegraded
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, name: store}
            exp_annotations:
              summary: There is trouble with store. `mailfilter status` says what.

  - name: the next hop takes envelopes but no content; unknown recipients are no fault
    interval: 1m
    input_series:
      - {series: 'mailfilter_next_hop_results_total{stage="mail",result="accepted"}', values: 0+10x60}
      - {series: 'mailfilter_next_hop_results_total{stage="rcpt",result="accepted"}', values: 0+10x60}
      - {series: 'mailfilter_next_hop_results_total{stage="rcpt",result="refused"}', values: 0+50x60}
      - {series: 'mailfilter_next_hop_results_total{stage="data",result="accepted"}', values: 0+10x30 300x29}
      - {series: 'mailfilter_next_hop_results_total{stage="data",result="failed"}', values: 0+1x30 40+10x29}
    alert_rule_test:
      - {alertname: MailfilterNextHopFailing, eval_time: 30m, exp_alerts: []}
      - alertname: MailfilterNextHopFailing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The next hop fails or defers most mail. The log has the cause.

  - name: mail begins to go unscanned
    interval: 1m
    input_series:
      - {series: 'mailfilter_messages_total{verdict="ham"}', values: 0+100x90}
      - {series: 'mailfilter_messages_total{verdict="unscanned"}', values: 0 1x44 10+10x44}
    alert_rule_test:
      - {alertname: MailfilterUnscannedMail, eval_time: 44m, exp_alerts: []}
      - alertname: MailfilterUnscannedMail
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 1 % of mail goes unscanned. Run `mailfilter status`.

  - name: the learner stops going round
    interval: 1m
    input_series:
      - {series: 'mailfilter_learning_pass_timestamp_seconds', values: 0+60x40 2400x40}
    alert_rule_test:
      - {alertname: MailfilterLearningStalled, eval_time: 60m, exp_alerts: []}
      - alertname: MailfilterLearningStalled
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The learner cannot finish a round, so new labels are not read. Run `mailfilter doctor`.

  - name: labels wait for a model, except where a rollback holds or there is no model yet
    interval: 5m
    input_series:
      - {series: 'mailfilter_examples_untrained{instance="a"}', values: 4x80}
      - {series: 'mailfilter_model_trained_timestamp_seconds{instance="a"}', values: 1x80}
      - {series: 'mailfilter_examples_untrained{instance="b"}', values: 4x80}
      - {series: 'mailfilter_model_trained_timestamp_seconds{instance="b"}', values: 1x80}
      - {series: 'mailfilter_model_blocked{instance="b",reason="rolled-back"}', values: 1x80}
      - {series: 'mailfilter_examples_untrained{instance="c"}', values: 4x80}
      - {series: 'mailfilter_model_trained_timestamp_seconds{instance="c"}', values: 0x80}
    alert_rule_test:
      - {alertname: MailfilterTrainingStalled, eval_time: 4h, exp_alerts: []}
      - alertname: MailfilterTrainingStalled
        eval_time: 6h
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: New labels have waited hours for a model. `mailfilter status` shows the last training.

  - name: steady corrections, then five times as many
    interval: 10m
    input_series:
      - {series: 'mailfilter_messages_total{job="mailfilter",instance="mx"}', values: 0+100x180}
      - {series: 'mailfilter_corrected_verdicts_total{job="mailfilter",instance="store"}', values: 0+1x144 149+5x35}
    alert_rule_test:
      - {alertname: MailfilterCorrectionsRising, eval_time: 24h, exp_alerts: []}
      - alertname: MailfilterCorrectionsRising
        eval_time: 28h
        exp_alerts:
          - exp_labels: {severity: warning, job: mailfilter}
            exp_annotations:
              summary: People correct our verdicts twice as often as usual. Check what was learned lately.

  - name: a part fails once, then often
    interval: 1m
    input_series:
      - {series: 'mailfilter_part_failures_total{part="extractor:mine"}', values: 0x4 1x24 2+1x10}
    alert_rule_test:
      - {alertname: MailfilterPluginFailing, eval_time: 15m, exp_alerts: []}
      - alertname: MailfilterPluginFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, part: "extractor:mine"}
            exp_annotations:
              summary: extractor:mine keeps failing. The log has the cause, under `failures`.

  - name: a few look-ups fail, then half of them
    interval: 1m
    input_series:
      - {series: 'mailfilter_dns_lookups_total{result="cached"}', values: 0+500x80}
      - {series: 'mailfilter_dns_lookups_total{result="found"}', values: 0+20x80}
      - {series: 'mailfilter_dns_lookups_total{result="silent"}', values: 0+1x39 40+20x40}
    alert_rule_test:
      - {alertname: MailfilterDnsFailing, eval_time: 40m, exp_alerts: []}
      - alertname: MailfilterDnsFailing
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Many DNS look-ups fail, so senders go unverified. Run `mailfilter doctor`.

  - name: a model is held; a rollback is deliberate
    interval: 1m
    input_series:
      - {series: 'mailfilter_model_blocked{reason="held"}', values: 0x19 1x20}
      - {series: 'mailfilter_model_blocked{reason="rolled-back"}', values: 1x40}
    alert_rule_test:
      - {alertname: MailfilterModelRefused, eval_time: 25m, exp_alerts: []}
      - alertname: MailfilterModelRefused
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, reason: held}
            exp_annotations:
              summary: A new model was held, and the old one stays. `mailfilter status` says why.

  - name: misfiled labels need the administrator; a user's taste does not
    interval: 1m
    input_series:
      - {series: 'mailfilter_examples_set_aside{reason="contradicted"}', values: 18x20}
      - {series: 'mailfilter_examples_set_aside{reason="not-borne-out"}', values: 5x20}
    alert_rule_test:
      - alertname: MailfilterLabelsContradicted
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, reason: contradicted}
            exp_annotations:
              summary: Some labels look wrong and are not learned. See `mailfilter examples list --set-aside`.

  - name: a bad config is mended, then another is left
    interval: 1m
    input_series:
      - {series: 'mailfilter_last_reload_failed', values: 1x4 0x14 1x20}
    alert_rule_test:
      - {alertname: MailfilterReloadRefused, eval_time: 15m, exp_alerts: []}
      - alertname: MailfilterReloadRefused
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The config on disk was refused, and a restart would fail on it. Run `mailfilter doctor`.

  - name: one worker dies, then many
    interval: 1m
    input_series:
      - {series: 'mailfilter_restarts_total{role="worker",cause="died"}', values: 0x4 1x39 2+1x10}
    alert_rule_test:
      - {alertname: MailfilterProcessesDying, eval_time: 30m, exp_alerts: []}
      - alertname: MailfilterProcessesDying
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, role: worker}
            exp_annotations:
              summary: A worker keeps being replaced. The log has the cause.

  - name: an account reaches its limit
    interval: 1m
    input_series:
      - {series: 'mailfilter_compromised_messages_total{excess="spam"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: MailfilterAccountCompromised, eval_time: 5m, exp_alerts: []}
      - alertname: MailfilterAccountCompromised
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, excess: spam}
            exp_annotations:
              summary: "An account has reached its hourly limit (spam). The log names it, under `account`."

  - name: listed clients all along, and then one virus
    interval: 1m
    input_series:
      - {series: 'mailfilter_facts_total{fact="listed:client"}', values: 0+1x20}
      - {series: 'mailfilter_facts_total{fact="virus"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: MailfilterVirusesFound, eval_time: 5m, exp_alerts: []}
      - alertname: MailfilterVirusesFound
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, fact: virus}
            exp_annotations:
              summary: "Mail carried a virus, and is only tagged unless you hold or reject spam. The log has it as reason `virus`."

  - name: a few forgeries of our domain, then many
    interval: 1m
    input_series:
      - {series: 'mailfilter_adjustments_total{name="forged-own-domain"}', values: 0x9 3x19 4+1x30}
    alert_rule_test:
      - {alertname: MailfilterOwnDomainFailing, eval_time: 25m, exp_alerts: []}
      - alertname: MailfilterOwnDomainFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, name: forged-own-domain}
            exp_annotations:
              summary: Mail in our own name fails to authenticate. If a service of ours sends it, add that to our SPF or DKIM.
