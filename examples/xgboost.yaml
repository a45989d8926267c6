# One model from two pods, each of which sees only half of the data. Any image with XGBoost will do.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  generateName: xgboost-
spec:
  xgbReplicaSpecs:
    Master:
      template: &template
        spec:
          containers:
            - name: xgboost
              image: sandbox.local/jax-xgboost:1
              command: [python3, -c]
              args:
                - |
                  import os, socket
                  import numpy, xgboost

                  rank, size, port = (int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "MASTER_PORT"))
                  master = socket.gethostbyname(os.environ["MASTER_ADDR"])
                  if rank == 0:
                      tracker = xgboost.RabitTracker(size, master, port, sortby="task")
                      tracker.start()
                  meeting = {"dmlc_tracker_uri": master, "dmlc_tracker_port": port, "dmlc_task_id": str(rank)}
                  with xgboost.collective.CommunicatorContext(dmlc_retry=20, **meeting):
                      own = xgboost.DMatrix(numpy.full((50, 1), rank), numpy.full(50, 10 + 20 * rank))
                      model = xgboost.train({"nthread": 1}, own, num_boost_round=30)
                  predicted = model.inplace_predict(numpy.array([[0], [1]]))
                  print(f"rank {rank} of {size} predicts {[round(float(each)) for each in predicted]}")
                  if rank == 0:
                      tracker.wait_for()
              resources:
                requests: {cpu: 100m, memory: 256Mi}
    Worker:
      template: *template
