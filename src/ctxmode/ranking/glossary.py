"""Words of computing and business that mean the same, in Chinese and English.

Output is mostly English whatever its reader speaks, and a question seldom uses the output's own word.
Entries end with a semicolon or the line; English words are matched by their stems.
"""

GLOSSARY = """
失败 没通过 未通过 不通过 fail failure; 错误 报错 出错 error err; 异常 exception; 警告 告警 warning warn
崩溃 crash panic segfault; 致命 严重 fatal critical severe; 成功 success succeed successfully ok
通过 pass succeed; 跳过 skip; 忽略 ignore; 断言 assert assertion; 超时 timeout; 重试 retry
拒绝 驳回 reject refuse deny denied; 禁止 forbidden prohibit; 允许 allow permit; 权限 permission privilege
缺少 缺失 丢失 missing lost absent; 找不到 找到 查找 find found; 无效 非法 invalid illegal; 有效 合法 valid
未知 unknown; 未定义 undefined; 冲突 conflict; 死锁 deadlock; 泄漏 泄露 leak; 溢出 overflow
损坏 corrupt damage; 中断 interrupt; 中止 abort; 终止 杀死 杀掉 terminate kill; 退出 exit quit
启动 开始 start startup launch boot begin; 停止 stop shutdown halt; 重启 restart reboot
结束 完成 finish complete done end; 运行 执行 run ran execute exec; 等待 wait pending
暂停 挂起 pause suspend; 恢复 resume recover restore; 取消 cancel; 初始化 init initialize; 加载 载入 load
清理 清除 清空 clean cleanup clear purge; 删除 移除 delete remove drop; 创建 新建 create; 生成 generate
添加 增加 新增 add; 插入 insert; 更新 update; 升级 upgrade; 修改 变更 更改 改变 变化 change modify edit
替换 replace; 移动 move; 复制 拷贝 copy; 重命名 rename; 合并 merge; 拆分 分割 split; 排序 sort order
过滤 筛选 filter; 搜索 检索 search; 查询 query; 读取 read; 写入 write wrote written
保存 存储 save store storage; 打开 open; 关闭 close; 启用 开启 enable; 禁用 停用 disable; 发送 send sent
接收 收到 receive; 获取 get fetch; 下载 download; 上传 upload; 安装 install; 卸载 uninstall unload
部署 deploy; 发布 release publish; 构建 build built; 编译 compile; 编译器 compiler; 链接 link url
打包 package bundle; 测试 test; 用例 case; 覆盖率 coverage; 覆盖 override overwrite
检查 校验 验证 check verify verification validate; 检测 探测 detect probe; 解析 parse resolve
转换 convert transform; 编码 encode encoding; 解码 decode; 压缩 compress zip; 解压 extract unpack
加密 encrypt; 解密 decrypt; 签名 sign signature; 证书 certificate cert; 密钥 键 key; 密码 口令 password
令牌 token; 认证 鉴权 authentication auth; 授权 authorize authorization; 登录 登陆 login logon
登出 注销 logout; 注册 register; 用户 user; 用户名 username; 账号 账户 帐号 account; 角色 role
管理员 admin administrator; 会话 session; 连接 connect connection; 断开 disconnect; 监听 listen
绑定 bind bound; 端口 port; 地址 address addr; 主机 host hostname; 域名 domain; 网络 network; 网关 gateway
代理 proxy agent; 路由 route; 协议 protocol; 请求 request; 响应 回复 response reply; 状态 status state
状态码 status; 请求头 标题头 header; 正文 body; 接口 interface api endpoint; 服务 service
服务器 服务端 server; 客户端 client; 浏览器 browser; 集群 cluster; 节点 node; 容器 container
镜像 image mirror; 实例 instance; 副本 replica; 分区 partition; 分片 shard; 进程 process pid
子进程 child subprocess; 线程 thread; 任务 task job; 作业 job; 队列 queue; 调度 schedule; 信号 signal
事件 event; 消息 信息 message msg; 通知 notification notify; 广播 broadcast; 心跳 heartbeat
处理器 processor handler cpu; 处理 handle process; 内核 kernel; 驱动 driver; 设备 device; 硬件 hardware
内存 memory mem ram heap; 磁盘 硬盘 disk; 空间 space; 缓存 cache; 缓冲 buffer; 容量 capacity
电池 电量 battery; 屏幕 screen display; 控制台 终端 console terminal; 窗口 window; 分辨率 resolution
亮度 brightness; 声音 音效 音频 sound audio; 操作系统 os operating; 系统 system; 平台 platform
架构 architecture arch; 环境 environment env; 版本 version
配置 设置 config configuration conf setting properties; 选项 option flag; 参数 parameter argument param arg
变量 variable var; 常量 constant const; 默认 缺省 default; 必填 必须 必需 required mandatory; 可选 optional
文件 file; 文件名 filename; 目录 文件夹 directory folder dir; 路径 path
文档 document doc docs documentation; 日志 log; 输出 output stdout; 输入 输进 input enter; 命令 command cmd
脚本 script; 程序 program; 应用 app application; 工具 tool; 插件 plugin; 扩展 extension; 模块 module
组件 component; 依赖 dependency depend; 软件包 package; 库 library lib; 导入 引入 import; 导出 export
函数 function func def fn; 方法 method; 类 class; 对象 object; 属性 property attribute; 字段 field
类型 type kind; 类别 分类 category class; 值 value; 返回 return; 调用 call invoke
定义 define def definition; 声明 declare; 实现 implement; 继承 inherit extends; 抛出 raise throw
捕获 catch caught; 堆栈 调用栈 stack traceback trace; 指针 pointer; 空 为空 empty null none nil; 数组 array
列表 列出 list; 字典 dict; 字符串 string str; 整数 integer int; 数字 number; 布尔 boolean bool
循环 遍历 loop iterate; 递归 recursion; 语法 syntax; 格式 format; 表达式 expression; 正则 regex
模式 mode pattern schema; 模板 template; 规则 rule; 算法 algorithm; 计算 compute calculate; 模型 model
训练 train; 损失 loss; 概率 probability; 准确率 精度 accuracy precision; 梯度 gradient grad; 权重 weight
样本 示例 例子 sample example; 矩阵 matrix; 向量 vector; 对齐 align alignment; 数据 data; 数据库 database db
表 表格 table; 列 column; 行 line row; 索引 index; 事务 transaction; 记录 record; 迁移 migration migrate
备份 backup; 回滚 rollback revert; 快照 snapshot; 同步 sync; 异步 async; 并发 并行 concurrent parallel
锁 lock; 块 block chunk; 页 页面 网页 page web; 仓库 repository repo warehouse; 分支 branch
提交 commit submit; 推送 push; 拉取 pull; 克隆 clone; 标签 tag label tab; 差异 diff; 补丁 patch
修复 fix repair; 缺陷 bug defect; 问题 issue problem; 评论 注释 备注 comment note remark; 审查 评审 review
作者 author; 所有者 负责人 owner assignee; 时间 time; 日期 date; 时间戳 timestamp; 时区 timezone
耗时 多久 用时 时长 time duration elapsed took; 延迟 latency delay; 秒 second sec; 毫秒 millisecond ms
分钟 minute min; 小时 hour; 过期 到期 expire; 弃用 废弃 过时 deprecated obsolete; 慢 最慢 slow slowest
快 速度 加速 fast speed velocity; 性能 performance; 频率 frequency rate; 吞吐 throughput
大小 多大 size big large; 长度 length len; 宽度 width; 高度 height; 数量 次数 个数 count number quantity
总共 总计 总数 一共 合计 total overall sum; 平均 average avg mean; 最大 最多 max maximum
最小 最少 min minimum; 限制 上限 limit quota; 阈值 threshold; 超过 超出 exceed
剩余 还剩 remaining left free; 可用 available; 高 high; 低 low; 重复 repeat duplicate; 唯一 unique
多个 multiple several; 单个 single; 全部 所有 all; 整个 whole entire; 第一 首次 first; 最后 last final
最新 latest newest; 当前 current; 之前 以前 旧 previous old before; 之后 after; 新 new; 期望 预期 expect
实际 actual; 结果 result; 原因 reason cause; 来源 源 source origin; 目标 target destination
尝试 attempt try; 支持 support; 匹配 match; 包含 contain include; 存在 exist; 分配 allocate assign
释放 release free; 本地 local; 远程 remote; 全局 global; 根 root; 临时 temporary temp tmp
安全 security safe; 漏洞 vulnerability; 攻击 入侵 attack intrusion; 黑名单 blacklist; 白名单 whitelist
监控 monitor; 指标 metric; 健康 health; 调试 debug; 级别 等级 level; 优先级 priority; 步骤 step
阶段 stage phase; 流程 workflow process flow; 进度 progress; 报告 report; 名称 名字 姓名 name
标题 title heading; 描述 说明 description; 内容 content; 文本 text; 摘要 总结 summary; 编号 标识 id
图片 图像 image picture photo; 截图 screenshot; 视频 video; 图标 icon; 图表 chart plot; 颜色 color colour
字体 font; 按钮 button; 表单 form; 点击 单击 click; 双击 double click; 拖动 拖拽 drag; 滚动 scroll
悬停 hover; 填写 fill; 选择 select choose; 显示 show display; 隐藏 hide hidden; 可见 visible
导航 跳转 navigate redirect; 对话框 dialog; 样式 style; 布局 layout; 位置 position location
语言 language locale; 翻译 translate; 许可证 license; 帮助 help usage; 订单 order; 客户 顾客 customer
商品 产品 product item; 价格 price; 金额 amount; 费用 成本 cost fee; 库存 stock inventory
支付 付款 付费 pay payment; 退款 refund; 退货 return; 折扣 优惠 discount coupon; 发票 账单 invoice bill
余额 balance; 税 tax; 货币 currency; 发货 运费 配送 shipping delivery; 购物车 cart
审批 批准 approve approval audit; 申请 apply; 预订 预约 reservation booking; 航班 flight; 酒店 hotel
旅行 旅游 travel trip; 天气 weather; 新闻 news; 股票 stock; 邮件 邮箱 email mail; 电话 手机 phone mobile
城市 city; 国家 country; 公司 company; 部门 department dept; 团队 team; 组 分组 group; 成员 member
员工 employee staff; 经理 manager; 项目 project; 论文 paper; 会议 meeting
静默 安静 quiet silent suppress; 详细 verbose detail; 继续 续传 continue resume; 需要 要求 need require
最长 longest max maximum; 最大 largest biggest max; 最短 shortest smallest min; 求值 执行 evaluate eval
连不上 连接 connect; 响应头 头部 header; 命令行 cmdline command; 重定向 redirect; 不安全 insecure unsafe
排除 exclude ignore omit; 软链接 符号链接 symlink; 绝对 absolute; 相对 relative; 大小写 case; 递归 recursive
深度 层级 depth deep; 前缀 prefix; 后缀 扩展名 suffix extension; 分隔符 separator delimiter; 换行 newline eol
空格 空白 whitespace space; 缩进 indent; 字符 character char; 字节 byte; 字符集 charset; 哈希 散列 hash
校验和 checksum digest; 随机 random; 种子 seed; 间隔 周期 interval period; 定时 timer cron; 触发 trigger
回调 callback; 钩子 hook; 管道 pipe; 流 stream; 套接字 socket; 网卡 interface nic; 回环 loopback
带宽 bandwidth; 流量 traffic; 数据包 packet; 负载 load payload; 限流 限速 throttle rate; 挂载 mount; 卷 volume
命名空间 namespace; 池 pool; 批量 批次 batch bulk; 订阅 subscribe; 主题 topic theme subject; 消费 consume
偏移 offset; 范围 range scope; 区域 地区 region zone; 凭据 凭证 credential secret; 匿名 anonymous; 访问 access
只读 readonly; 强制 force; 自动 auto automatic; 手动 manual; 自定义 custom; 内置 builtin; 别名 alias
追加 append; 截断 truncate; 重置 reset; 刷新 refresh flush reload; 撤销 undo revoke; 降级 downgrade fallback
兼容 compatible; 序列化 serialize; 渲染 render; 打印 print; 统计 statistics stats; 历史 history; 归档 archive
空闲 idle free; 阻塞 卡住 block hang stuck; 就绪 ready; 离线 offline; 在线 online; 休眠 sleep; 唤醒 wake
占用 使用率 usage; 温度 temperature; 主频 mhz ghz; 显卡 gpu; 调试器 debugger; 解释器 interpreter
js javascript; ts typescript; k8s kubernetes; postgres postgresql; ssl tls; ip address
防火墙 firewall; 解析器 parser; 共享 分享 share; 接受 accept; 语句 statement query
保留 preserve keep retain; 去掉 去除 strip remove; 丢弃 discard drop; 查看 view show list; 比较 对比 compare
公共 公开 public; 私有 private; 内部 internal; 外部 external; 静态 static; 动态 dynamic; 原始 raw original
完整 full complete; 部分 partial; 增量 incremental; 严格 strict; 活动 活跃 active; 被动 passive
备用 standby; 父 parent; 后台 background daemon; 前端 frontend; 后端 backend; 上游 upstream; 入口 entry
上下文 context; 资源 resource; 策略 policy strategy; 计划 plan; 操作 operation action; 功能 特性 feature
条件 condition; 约束 constraint; 引用 reference ref; 映射 map mapping; 元数据 metadata; 二进制 binary
可执行 executable; 视图 view; 游标 cursor; 检查点 checkpoint; 复制 replication; 回收 gc collect reclaim
轮转 轮换 rotate rollover; 扫描 scan; 分析 analyze; 优化 optimize; 跟踪 追踪 trace track; 采样 sample
传输 transfer transport; 转发 forward; 握手 handshake; 通道 频道 channel; 隧道 tunnel; 子网 subnet; 租约 lease
工作 work worker; 比例 百分比 ratio percent; 单位 unit; 初始 initial; 额外 extra additional; 确认 confirm ack
提示 prompt hint; 附件 attachment; 菜单 menu; 键盘 keyboard; 鼠标 mouse; 背景 background; 边框 border
主要 main primary; login authenticated accepted; pr pull; db database; regex regexp; dns resolve lookup
"""
