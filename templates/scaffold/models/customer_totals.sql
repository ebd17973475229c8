{{ config(materialized='table') }}

select customer_id, count(*) as orders, sum(amount) as spent
from {{ ref('orders') }}
where status = 'paid'
group by customer_id
