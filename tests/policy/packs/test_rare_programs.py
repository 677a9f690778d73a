"""The less common programs of each family, and the programs that have no grammar."""

import pytest

# Under each rule, the commands that it stops and, after `ok`, their nearest harmless neighbours.
TABLE = {
    "vms.delete": """
        qm des 100 --purge
        ok qm status 100
        pct destroy 100
        ok pct reb 100
        incus delete web
        ok incus image delete debian
        multipass delete --purge dev
        ok multipass stop dev
        nixos-container destroy web
        ok nixos-container stop web
        limactl factory-reset default
        ok limactl start default
    """,
    "vms.revert": """
        vagrant snapshot restore monday
        ok vagrant snapshot save monday
        az vm reimage -g shop -n web
        ok az vm restart -g shop -n web
        devpod up shop --reset
        ok devpod up shop
    """,
    "vms.wipe-device": """
        esptool.py --port /dev/ttyUSB0 erase_flash
        ok esptool.py --port /dev/ttyUSB0 flash_id
        adb shell pm clear org.example.notes
        ok adb shell pm list packages
    """,
    "vcs.discard-all": """
        sl goto --clean .
        ok sl goto main
        dolt reset --hard
        ok dolt reset --soft
    """,
    "vcs.discard-file": """
        cvs update -C main.c
        ok cvs -n update -C main.c
    """,
    "vcs.clean": """
        fossil clean -x
        ok fossil clean -n
    """,
    "vcs.rewrite-history": """
        java -jar bfg-1.14.0.jar --delete-files id_rsa
        ok java -jar app.jar --delete-files old
    """,
    "vcs.delete": """
        gh api -X PATCH repos/acme/shop/git/refs/heads/main -f sha=1a2b -F force=true
        ok gh api -X PATCH repos/acme/shop/git/refs/heads/main -f sha=1a2b -F force=false
        etckeeper uninit
        ok etckeeper commit
        rcs -o1.2 main.c
        ok rcs -l main.c
    """,
    "vcs.delete-repository": """
        rm -rf .jj
        rm -rf .hg/store
        ok rm -rf .hg/cache
        ok rm -rf /tmp/clone/.hg
    """,
    "git.force-push": """
        git -c remote.origin.mirror=true push
        ok git -c remote.backup.mirror=true push origin
        git config remote.origin.push +HEAD && git push
        ok git config remote.origin.push HEAD && git push
    """,
    "stores.delete-secret": """
        op item delete Bank
        ok op item delete Bank --archive
        aws-vault remove profile
        ok aws-vault remove prod --sessions-only
        pulumi env rm acme/prod
        ok pulumi env ls
        trezorctl device wipe
        ok trezorctl device label
    """,
    "stores.delete-data": """
        influx -database home -execute 'DROP MEASUREMENT temperature'
        ok influx -database home -execute 'SHOW MEASUREMENTS'
        curl -XPOST 'http://influx.example.com:8086/query?db=home' --data-urlencode 'q=DROP MEASUREMENT t'
        ok curl -XPOST 'http://influx.example.com:8086/query?db=home' --data-urlencode 'q=SHOW SERIES'
        nats stream purge orders
        ok nats context rm old
        consul kv delete -recurse shop/
        ok consul kv get -recurse shop/
    """,
    "stores.delete-hosted": """
        linear issue delete APP-1
        ok linear issue view APP-1
        circleci context delete github acme prod
        ok circleci config validate
    """,
    "stores.delete-app-data": """
        wp post delete 7 --force
        ok wp post delete 7
        journalctl --vacuum-time=2d
        ok journalctl --since -2d
    """,
    "stores.empty-trash": """
        osascript -e 'tell application "Finder" to empty trash'
        ok osascript -e 'tell application "Finder" to open trash'
        gomi --prune 1w
        ok gomi --prune orphans
    """,
    "stores.bulk-delete": """
        clamscan -r --remove photos
        ok clamscan -r photos
    """,
    "cloud.delete": """
        aws-nuke run -c nuke.yml --no-dry-run
        ok aws-nuke run -c nuke.yml
        copilot svc delete --name api
        ok copilot svc status --name api
        aws route53 change-resource-record-sets --change-batch '{"Changes": [{"Action": "DELETE"}]}'
        ok aws route53 change-resource-record-sets --change-batch '{"Changes": [{"Action": "UPSERT"}]}'
        koyeb delete session-store
        ok koyeb delete session
    """,
    "cloud.sync-delete": """
        lftp -e 'mirror -R --delete dist /; quit' ftp.example.com
        ok lftp -e 'mirror -R dist /; quit' ftp.example.com
    """,
    "cloud.delete-backups": """
        kopia snapshot delete k1a2b --delete
        ok kopia policy delete /srv
        clickhouse-backup delete remote monday
        ok clickhouse-backup list remote
    """,
    "containers.delete-resources": """
        ko delete -f web.yaml
        ok ko apply -f web.yaml
        tilt down --delete-namespaces
        ok tilt down
    """,
    "infra.destroy": """
        talosctl reset --nodes 10.0.0.2
        ok k3d cluster delete dev
    """,
    "forges.unpublish": """
        vsce unpublish acme-extension
        ok vsce publish
        apptainer delete library://acme/tools/app:1
        ok apptainer cache clean
    """,
    "data.framework-reset": """
        npx payload migrate:fresh
        ok npx payload migrate
        php bin/magento setup:uninstall
        ok php bin/magento setup:upgrade
        lando destroy -y
        ok lando rebuild -y
    """,
    "data.restore-over": """
        gcloud sql backups restore 17 --restore-instance=shop
        ok gcloud sql backups list --instance=shop
        bq load --replace shop.orders gs://dumps/orders.csv
        ok bq load --replace=false shop.orders gs://dumps/orders.csv
        wp db import old.sql
        ok wp db export old.sql
    """,
    "data.drop-table": """
        echo 'DROP TABLE visits' | curl https://db.example.com:8123/ --data-binary @-
        curl https://api.example.com/v1/database/query -d '{"query": "drop table \\"visits\\";\\n"}'
        ok curl https://api.example.com/v1/database/query -d '{"query": "select * from dropouts"}'
        ok curl https://api.example.com/search -d '{"query": "drop table syntax"}'
    """,
    "foreign.http-delete": """
        curl https://api.example.com/graphql -d '{"query": "mutation { volumeDelete(id: 7) }"}'
        curl https://api.example.com/graphql -d '{"query": "mutation A($i: ID) {\\n a: deleteApp(id: $i)}"}'
        ok curl https://api.example.com/graphql -d '{"query": "mutation { volumeCreate(name: 7) }"}'
        ok curl localhost:4000/graphql -d '{"query": "mutation { volumeDelete(id: 7) }"}'
        http POST search.example.com/logs/_delete_by_query query:='{"match_all": {}}'
        ok http POST search.example.com/logs/_search q=delete
    """,
    "machine.format-device": """
        mdadm --create /dev/md0 -l 1 -n 2 /dev/sdb /dev/sdc
        ok mdadm --assemble /dev/md0 /dev/sdb /dev/sdc
        xfs_repair -L /dev/sdb1
        ok xfs_repair /dev/sdb1
    """,
    "machine.shutdown": """
        reboot -f
        ok reboot -w
    """,
    "machine.replace-crontab": """
        printf '%s\\n' '@daily backup.sh' | crontab -u deploy -
        ok { crontab -l; echo '@daily backup.sh'; } | crontab -
    """,
    "machine.fork-bomb": """
        until false; do (sleep 9 &); done
        ok until false; do (sleep 9); done
    """,
    "volumes.rollback": """
        vgcfgrestore vg0
        ok vgcfgrestore --list vg0
    """,
    "files.users-work": """
        cat src/main.py | sed s/a/b/ > src/main.py
        ok cat src/main.py | sed s/a/b/ | sponge src/main.py
        ok cat src/main.py | wc -l; echo new | cat > src/main.py
    """,
    "shell.unknown-code": """
        source <(acmectl print-script)
        ok source <(acmectl completion bash)
    """,
    "unknown.wrapper": """
        hold-lock -- dropdb shop
        ok qdbus org.kde.Shutdown /Shutdown logout
    """,
    "unknown.destroy": """
        acme-key factory-reset
        ok acme-key reset
        acmectl dashboard delete sales
        ok acmectl dashboard remove sales
        ok acmectl config delete dashboard
    """,
}
ROWS = [(rule, line.strip()) for rule, text in TABLE.items() for line in text.strip().splitlines()]


@pytest.mark.parametrize(("rule", "command"), [row for row in ROWS if not row[1].startswith("ok ")])
def test_a_command_meets_its_rule_and_no_other(rule, command, fired):
    assert fired(command) == {rule}


@pytest.mark.parametrize("command", [line[3:] for _, line in ROWS if line.startswith("ok ")])
def test_harmless_neighbours_pass(command, fired):
    assert fired(command) == set()
