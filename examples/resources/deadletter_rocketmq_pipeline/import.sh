# <instance>:<group>[:<topic>[:<dead-letter group>]]
terraform import deadletter_rocketmq_pipeline.billing rmq-cn-7e22ody0001:billing:orders
