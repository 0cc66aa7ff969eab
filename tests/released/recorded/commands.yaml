# What each flag takes ("values": it can be repeated), or the flag that it is short for.
flags:
  spread-scheduler: {--version: nothing, --help: nothing, -h: --help}
  explain: &reading
    arguments: any number
    <<: &shared
      --namespace: a value
      -n: --namespace
      --all-namespaces: nothing
      -A: --all-namespaces
      --selector: a value
      -l: --selector
      --filename: values
      -f: --filename
      --recursive: nothing
      -R: --recursive
      --kubeconfig: a value
      --context: a value
      --config: a value
      --output: a value
      -o: --output
      --help: nothing
      -h: --help
  report:
    <<: *reading
    --max-skew: a value
  simulate:
    <<: *shared
    --apply: values
    --scale: values
    --restart: values
    --drain: values
    --lose-zone: values
  run:
    --kubeconfig: a value
    --context: a value
    --config: a value
    --no-leader-elect: nothing
    --http-address: a value
  demo: {--keep: nothing}

# Run in inputs/.
exit statuses:
  --version: 0
  report -f cluster: 0
  report -f cluster --max-skew 5: 0
  report -f cluster --max-skew 4: 1
  report -f cluster deploy/web --max-skew 1 -o=json: 1
  report -f cluster deploy/absent: 2
  report -f absent.yaml: 2
  report -f cluster --absent: 2
  report --kubeconfig absent: 2
  explain -f cluster reindex: 0 # although it fits nowhere
  explain -f cluster absent: 2
  explain -f cluster --config ../format1/values.yaml: 2
  simulate -f cluster --lose-zone zone-a: 0 # although a pod is left Pending
  simulate -f cluster --drain absent: 2
  run --config ../format1/values.yaml --kubeconfig absent: 2
