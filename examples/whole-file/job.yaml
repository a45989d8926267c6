# A job with the objects that it needs: a Service for its pods' names, a claim and a Secret.
apiVersion: v1
kind: Service
metadata:
  name: peers
spec:
  clusterIP: None
  selector: {job-name: whole}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: greetings
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Mi}
---
apiVersion: v1
kind: Secret
metadata:
  name: greeting
stringData:
  WORD: open-sesame
---
apiVersion: batch/v1
kind: Job
metadata:
  name: whole
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  activeDeadlineSeconds: 600
  template:
    spec:
      restartPolicy: Never
      subdomain: peers
      containers:
        - name: main
          image: sandbox.local/busybox:1
          command:
            - sh
            - -c
            - |
              if [ "$JOB_COMPLETION_INDEX" = 0 ]; then
                nc -l -p 7000 > /greetings/heard
                test "$(cat /greetings/heard)" = "$WORD" && echo "Pod 1 knew the word."
              else
                until echo "$WORD" | nc whole-0.peers 7000; do sleep 1; done
              fi
          envFrom:
            - secretRef: {name: greeting}
          resources:
            limits: {cpu: 100m, memory: 32Mi}
          volumeMounts:
            - {name: greetings, mountPath: /greetings}
      volumes:
        - name: greetings
          persistentVolumeClaim: {claimName: greetings}
